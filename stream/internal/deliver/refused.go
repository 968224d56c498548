package deliver

import (
	"fmt"
	"slices"

	"sluice/stream/internal/batch"
	"sluice/stream/internal/repo"
	"sluice/stream/internal/settings"
)

// These bound [Dispatcher.WithRefusedRows], which the console asks for each second.
const (
	refusedDays    = 7
	refusedBatches = 20
)

// WithRefusedRows returns the last week's latest batches of which a target has refused rows, newest first.
func (p *Dispatcher) WithRefusedRows() (records []*batch.Record, _ error) {
	since := p.config.Now().AddDate(0, 0, -refusedDays)
	summaries, err := p.repo.Summaries(func(s repo.Summary) bool { return s.HasRefusedRows && s.Committed.After(since) })
	for _, s := range slices.Backward(summaries[max(len(summaries)-refusedBatches, 0):]) {
		r, err := p.repo.FindVersion(s.StoredID, s.Version)
		if err != nil {
			return nil, err
		} else if r != nil {
			records = append(records, r)
		}
	}
	return records, err
}

func refusedAllWarning(r *batch.Record, d *batch.DeliveryState) string {
	return fmt.Sprintf("%s refused every row: sluice batch export %s FILE --rows refused gives the reasons, and sluice batch deliver %[2]s --again loads them once that is fixed",
		settings.Title(d.Target), r.ID())
}
