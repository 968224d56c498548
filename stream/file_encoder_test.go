package stream_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"sluice/sinks"
	"sluice/stream"
)

func TestALoadWithoutRowsStillHasAFile(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	sink, profile := sinks.DefaultSettings(), r.settings.Profiles["plain"]
	sink.URL = "file:" + r.path("out")
	profile.Deliver = []stream.Target{{Sink: "out", Table: "calls", Files: &stream.FileLayout{Format: "csv"}}}
	r.settings.Sinks, r.settings.Profiles["plain"] = map[string]sinks.Settings{"out": sink}, profile
	r.configure()

	must(r.run(r.write("june.csv", "id,phone\n1,138\n"), as("plain", "june")))
	if receipt := must(r.Await(t.Context(), "june", time.Minute)).Receipt; receipt.Status != stream.StatusDone {
		t.Fatalf("the load ended as %+v", receipt)
	}
	content, err := os.ReadFile(r.path("out/calls/june/part-00000.csv"))
	if err != nil || !strings.HasPrefix(string(content), "id,phone,") || strings.Count(string(content), "\n") != 1 {
		t.Errorf("got %q and %v, want a header alone", content, err)
	}
}
