package kafka

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/stream"
)

// The kinds of record.
const (
	kindChunk  = "chunk"
	kindNotice = "notice"
	kindRow    = "row"
	kindEnd    = "end"
)

// labels are the headers that describe a batch. Any one record may carry a label, except those in [labels.transferKey].
type labels struct {
	Batch    string `json:"batch,omitempty"`
	Profile  string `json:"profile,omitempty"`
	Sender   string `json:"sender,omitempty"`
	Date     string `json:"date,omitempty"`
	Name     string `json:"name,omitempty"`
	Replace  string `json:"replace,omitempty"`
	Contacts string `json:"contacts,omitempty"`
	DryRun   string `json:"dry_run,omitempty"`
	// Transfer distinguishes one upload of a batch from another. The receipt repeats it.
	Transfer string `json:"transfer,omitempty"`
}

var labelNames = [...]string{"batch", "profile", "sender", "date", "name", "replace", "contacts", "dry_run", "transfer"}

func (l *labels) fields() [len(labelNames)]*string {
	return [...]*string{&l.Batch, &l.Profile, &l.Sender, &l.Date, &l.Name, &l.Replace, &l.Contacts, &l.DryRun, &l.Transfer}
}

func (l labels) replaces() bool { return l.Replace == "true" }

func (l labels) isDryRun() bool { return l.DryRun == "true" }

// flagHeader returns "" for a flag that is not set, which leaves its header out.
func flagHeader(set bool) string {
	if set {
		return "true"
	}
	return ""
}

// merge fills l's empty labels from other. It fails if a label has two different values.
func (l *labels) merge(other labels) error {
	if *l == other {
		return nil
	}
	theirs := other.fields()
	for i, own := range l.fields() {
		*own = cmp.Or(*own, *theirs[i])
		if *theirs[i] != "" && *own != *theirs[i] {
			return fmt.Errorf("its records give the %s as %q and as %q: send the batch again, with one value", labelNames[i], *own, *theirs[i])
		}
	}
	return nil
}

// transferKey joins the labels that must be equal on all records of one upload. Other values mean another upload.
func (l labels) transferKey() string {
	return fmt.Sprintf("%q %q %t %t", l.Transfer, l.Contacts, l.replaces(), l.isDryRun())
}

func (l labels) options() stream.BatchOptions {
	return stream.BatchOptions{Batch: l.Batch, Profile: l.Profile, Sender: l.Sender, Date: l.Date, Replace: l.replaces(), Contacts: l.Contacts, DryRun: l.isDryRun()}
}

func (l labels) headers() (headers []kgo.RecordHeader) {
	for i, value := range l.fields() {
		if *value != "" {
			headers = append(headers, header(labelNames[i], *value))
		}
	}
	return headers
}

func header(key string, value any) kgo.RecordHeader {
	return kgo.RecordHeader{Key: key, Value: fmt.Append(nil, value)}
}

// An envelope has all the headers that sluice knows. Other headers, such as those for tracing, are ignored.
type envelope struct {
	labels
	kind, offset, size, sha256, rows string
}

const maxHeaderBytes = 512

var envelopeNames = [...]string{"kind", "offset", "size", "sha256", "rows"}

// field returns nil for an unknown header.
func (e *envelope) field(key string) *string {
	if i := slices.Index(envelopeNames[:], key); i >= 0 {
		return [...]*string{&e.kind, &e.offset, &e.size, &e.sha256, &e.rows}[i]
	}
	if i := slices.Index(labelNames[:], key); i >= 0 {
		return e.fields()[i]
	}
	return nil
}

func readEnvelope(headers []kgo.RecordHeader) (e envelope, _ error) {
	for _, h := range headers {
		key := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(h.Key)), "-", "_")
		field := e.field(key)
		if field == nil {
			continue
		}
		switch value := strings.TrimSpace(string(h.Value)); {
		case len(value) > maxHeaderBytes || !utf8.ValidString(value):
			return e, fmt.Errorf("the header %s is not text of up to %d bytes", key, maxHeaderBytes)
		case *field != "" && *field != value:
			return e, fmt.Errorf("it has the header %s twice, with different values", key)
		default:
			*field = value
		}
	}
	e.kind, e.sha256 = cmp.Or(strings.ToLower(e.kind), kindRow), strings.ToLower(e.sha256)
	for _, flag := range []*string{&e.Replace, &e.DryRun} {
		set, err := strconv.ParseBool(cmp.Or(*flag, "false"))
		if err != nil {
			return e, fmt.Errorf("replace and dry_run must be true or false, and one is %q", *flag)
		} else if *flag != "" {
			*flag = strconv.FormatBool(set)
		}
	}
	return e, nil
}

func readCount(name, text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 62)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("the header %s is %q: it must be a whole number, as text", name, text)
	}
	return n, nil
}

func checkSHA256(text string) error {
	if len(text) != 64 || strings.Trim(strings.ToLower(text), "0123456789abcdef") != "" {
		return fmt.Errorf("sha256 is %.80q: it must be that of the whole file, as 64 hex digits", text)
	}
	return nil
}
