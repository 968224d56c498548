package kafka

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"sluice/stream"
)

const maxGaps = 50_000

func (s *assembler) addChunk(r *kgo.Record, e envelope) error {
	length := int64(len(r.Value))
	if e.size == "" && e.offset == "" || e.size == strconv.FormatInt(length, 10) { // a file in one record
		e.offset, e.size = cmp.Or(e.offset, "0"), strconv.FormatInt(length, 10)
		e.sha256 = cmp.Or(e.sha256, fmt.Sprintf("%x", sha256.Sum256(r.Value)))
	}
	offset, offsetErr := readCount("offset", e.offset)
	size, sizeErr := readCount("size", e.size)
	keyErr := e.useKeyAsBatchID(r)
	if err := cmp.Or(offsetErr, sizeErr, checkSHA256(e.sha256), keyErr); err != nil {
		return err
	} else if offset+length > size {
		return fmt.Errorf("it ends at byte %d of a file of %d: give the whole file's size", offset+length, size)
	}
	// Without a batch id, the same file with another profile, sender or date is another batch.
	key := []string{kindChunk, e.Batch, e.sha256, e.size, e.transferKey()}
	if e.Batch == "" {
		key = append(key, e.Profile, e.Sender, e.Date)
	}
	b, err := s.findOrOpen(r, kindChunk, strings.Join(key, "\x00"), e.labels)
	if err != nil {
		return err
	}
	b.Size, b.SHA256 = size, e.sha256
	s.refuseEarly(b, s.engine.Settings().Limits.CheckSize(0, size))
	if len(b.Received) > maxGaps {
		s.refuseEarly(b, fmt.Errorf("it has more than %d gaps: send it again, in larger chunks or in order", maxGaps))
		return nil
	}
	before := b.Received.bytes()
	b.Received = b.Received.with(offset, offset+length)
	if b.Received.bytes() > before && b.Refusal == "" {
		s.write(b, r.Value, offset)
	}
	switch {
	case b.Received.bytes() < size:
	case b.Name == "":
		s.close(b, errors.New("it has no name header: give the file's name, whose extension says its format"))
	default:
		s.close(b, nil)
	}
	return nil
}

// useKeyAsBatchID uses the record's key as the batch id, if there is no batch header.
func (e *envelope) useKeyAsBatchID(r *kgo.Record) error {
	if e.Batch == "" && len(r.Key) > maxHeaderBytes {
		return errors.New("its key is too long for a batch id")
	}
	e.Batch = cmp.Or(e.Batch, strings.ToValidUTF8(string(r.Key), "?"))
	return nil
}

// A notice names a file or a folder that the service can read.
type notice struct {
	Path   string `json:"path"`
	Rows   *int   `json:"rows,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
}

func (s *assembler) addNotice(r *kgo.Record, e envelope) error {
	var n notice
	decoder := json.NewDecoder(bytes.NewReader(r.Value))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&n); err != nil || n.Path == "" || len(n.Path) > 4096 {
		return errors.New(`a notice must be JSON such as {"path": "/data/june.parquet", "rows": 1000, "sha256": "…"}, in which only path is required`)
	}
	_, _, err := s.settings.locate(n.Path)
	if n.SHA256 != "" {
		err = cmp.Or(err, checkSHA256(n.SHA256))
	}
	if err := e.useKeyAsBatchID(r); err != nil {
		return err
	}
	b, full := s.findOrOpen(r, kindNotice, kindNotice, e.labels)
	if full != nil {
		return full
	}
	b.Notice = n
	s.close(b, err)
	return nil
}

// locate splits a path into one of the file roots and the rest. A relative path starts from the first root.
func (s Settings) locate(path string) (root, rest string, err error) {
	for _, root := range s.FileRoots {
		rest = path
		if stream.IsRemote(path) {
			if rest, _ = strings.CutPrefix(path, strings.TrimSuffix(root, "/")+"/"); rest == path {
				continue
			}
		} else if filepath.IsAbs(path) {
			if stream.IsRemote(root) {
				continue
			}
			root, _ = filepath.Abs(root)
			rest, _ = filepath.Rel(root, path)
		}
		if filepath.IsLocal(rest) {
			return root, rest, nil
		}
	}
	return "", "", errors.New("it is not under kafka.file_roots: put the file there, or send it in chunks")
}
