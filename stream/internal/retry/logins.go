package retry

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"sluice/sinks"
)

// With these pauses, the ten failures that lock an Oracle account by default take more than three days.
const (
	firstLoginPause   = 15 * time.Minute
	longestLoginPause = 24 * time.Hour
)

// Logins keeps a refused login from being repeated, which would lock the account.
// Use a new one when the settings are reloaded. The zero value is ready, and is safe for concurrent use.
type Logins struct {
	mu      sync.Mutex
	refused map[string]refusedLogin // by the database's name
}

type refusedLogin struct {
	err   error
	at    time.Time
	pause time.Duration
}

// Do calls work, which logs in to a database. During the pause after a refused login, it only returns that error again.
func (l *Logins) Do(database string, work func() error) error {
	earlier, paused := l.begin(database)
	if paused {
		return earlier.err
	}
	err := work()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !errors.Is(err, sinks.ErrLogin) {
		if earlier.err != nil {
			delete(l.refused, database)
		}
		return err
	}
	pause := min(max(2*earlier.pause, firstLoginPause), longestLoginPause)
	err = fmt.Errorf("%w. To keep the account from being locked, the next login is after SIGHUP or a pause of %v", err, pause)
	if l.refused == nil {
		l.refused = map[string]refusedLogin{}
	}
	l.refused[database] = refusedLogin{err, time.Now(), pause}
	return err
}

// begin restarts a pause that has ended, so that only one caller tries the login.
func (l *Logins) begin(database string) (earlier refusedLogin, paused bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	earlier, found := l.refused[database]
	paused = found && time.Since(earlier.at) < earlier.pause
	if found && !paused {
		earlier.at = time.Now()
		l.refused[database] = earlier
	}
	return earlier, paused
}
