package kafka_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

func TestRowsThatWereDamagedInTheSpoolAreRefused(t *testing.T) {
	onEachBroker(t, func(b *fixture) {
		folder := b.TempDir()
		s := b.start(folder, false)
		b.send("kind=row batch=june", row(1), row(2))
		b.until("saved", func() bool {
			return bytes.Contains(must(json.Marshal(must(s.Store().Notes("kafka/")))), []byte(`"rows":2`))
		})
		s.stop()
		parcel := must(filepath.Glob(filepath.Join(folder, "parcels", "*")))[0]
		check(os.WriteFile(parcel, bytes.Replace(must(os.ReadFile(parcel)), []byte("138"), []byte("139"), 1), 0o600))
		b.start(folder, false)
		b.send("kind=end batch=june rows=2", "")
		b.receipt(`"status":"refused"`, "damaged in the state folder")
	})
}
