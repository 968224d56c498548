package stream_test

import (
	"os"
	"testing"

	"sluice/stream"
)

func TestThePhoneColumnsMaskCoversAuditPhone(t *testing.T) {
	t.Parallel()
	r := &rig{folder: t.TempDir()}
	options := stream.ConvertOptions{
		FileOptions: stream.FileOptions{Limits: stream.DefaultSettings().Limits},
		Shape:       &stream.Shape{Mask: map[string]stream.Mask{"phone": stream.UsualMask(), "tel": {}}},
	}
	for _, header := range []string{"phone,tel,audit_phone", "PHONE,TEL,AUDIT_PHONE"} {
		inputs := []stream.Arrival{{Name: r.write("in.csv", header+"\n13800138001,110,+8613800138001\n")}}
		for range 20 { // a map has another order each time
			must(stream.Convert(t.Context(), inputs, r.path("out.csv"), options, stream.Writing{Raw: true}))
			if got, want := string(must(os.ReadFile(r.path("out.csv")))), header+"\n138****8001,***,+86*******8001\n"; got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	}
}
