package blob

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	// No test may ask for a machine's role.
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for _, name := range []string{"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"} {
		os.Unsetenv(name)
	}
	m.Run()
}

// large is more than two parts of an upload, and more than two blocks of the HDFS in .ci.
const large = 11<<20 + 123

// subject is an empty store under test.
type subject struct {
	*testing.T
	*store
}

// onEach runs a test on a folder, and on the servers that the environment names.
func onEach(t *testing.T, test func(subject)) {
	t.Run("folder", func(t *testing.T) { test(open(t, t.TempDir())) })
	onServer(t, "S3", test)
	onServer(t, "HDFS", test)
}

func onServer(t *testing.T, kind string, test func(subject)) {
	t.Run("real "+kind, func(t *testing.T) {
		location := os.Getenv("SLUICE_TEST_" + kind + "_URL")
		if location == "" {
			t.Skipf("set SLUICE_TEST_%s_URL to a place for tests, as in %s://name/tests", kind, strings.ToLower(kind))
		}
		s := open(t, strings.TrimSuffix(location, "/")+"/"+rand.Text())
		t.Cleanup(func() {
			names, _ := s.List(context.Background(), "")
			for _, name := range names {
				s.must(s.Remove(context.Background(), name))
			}
		})
		test(s)
	})
}

func open(t *testing.T, location string) subject {
	t.Helper()
	opened, err := Open(location)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { opened.Close() })
	s := subject{t, opened.(*store)}
	if bucket, ok := s.backend.(*s3); ok {
		bucket.partSize = 5 << 20 // the least that S3 takes
	}
	return s
}

func (s subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s subject) put(name string, content []byte) {
	s.Helper()
	s.must(s.Put(s.Context(), name, bytes.NewReader(content), int64(len(content))))
}

func (s subject) read(name string) ([]byte, error) {
	object, err := s.Get(s.Context(), name)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	return io.ReadAll(object)
}

func (s subject) wantContent(name string, want []byte) {
	s.Helper()
	if got, err := s.read(name); err != nil || !bytes.Equal(got, want) {
		s.Errorf("%s has %d bytes that are not the %d wanted, with the error %v", name, len(got), len(want), err)
	}
}

func (s subject) wantAbsent(name string) {
	s.Helper()
	if _, err := s.read(name); !errors.Is(err, fs.ErrNotExist) {
		s.Errorf("%s should be absent, but the error is %v", name, err)
	}
}

func (s subject) wantNames(folder string, want ...string) {
	s.Helper()
	if got, err := s.List(s.Context(), folder); err != nil || !slices.Equal(got, want) {
		s.Errorf("%q lists %q with the error %v, want %q", folder, got, err, want)
	}
}

// wantOutOfReach checks that no call takes the store for an empty one.
func (s subject) wantOutOfReach(hint string) {
	s.Helper()
	_, getErr := s.Get(s.Context(), "a/b")
	_, listErr := s.List(s.Context(), "a")
	for _, err := range []error{getErr, listErr, s.Remove(s.Context(), "a/b")} {
		wantError(s.T, err, hint)
	}
}

// secret is every password in these tests.
const secret = "hunter2"

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), secret) {
		t.Errorf("the error is %v, want one with %q that is no fs.ErrNotExist and has no secret", err, text)
	}
}

func random(size int) []byte {
	content := make([]byte, size)
	rand.Read(content)
	return content
}

// watched calls before ahead of each read, and fails with its error.
type watched struct {
	content []byte
	before  func(end int64) error
}

func (w watched) ReadAt(p []byte, offset int64) (int, error) {
	if err := w.before(offset + int64(len(p))); err != nil {
		return 0, err
	}
	return bytes.NewReader(w.content).ReadAt(p, offset)
}
