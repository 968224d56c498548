package blob

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestIsURL(t *testing.T) {
	for location, want := range map[string]bool{"s3://a": true, "hdfs:///a": true, "gs://a": true, "a": false, "/mnt/a://b": false, "C://a": false, "": false} {
		if IsURL(location) != want {
			t.Errorf("IsURL(%q) should be %v", location, want)
		}
	}
}

func TestABadLocationIsRefusedWithTheNextStep(t *testing.T) {
	hadoopSettings(t)
	for location, want := range map[string]string{
		"":                                 "give a folder",
		filepath.Join(t.TempDir(), "typo"): "Mount the folder, or create it",
		"blob.go":                          "is a file",
		"s3a://lists/a":                    "s3://bucket/prefix",
		"s3://":                            "bucket's name",
		"s3://localhost:9000/lists":        "AWS_ENDPOINT_URL",
		"s3://id:" + secret + "@lists":     "cannot hold a login",
		"s3://id:" + secret + "/x@lists":   "bucket's name",
		"s3://lists/a?key=" + secret:       "cannot hold a login",
		"s3://lists/a/../b":                `".."`,
		"hdfs:///a":                        "fs.defaultFS",
		"hdfs://me:" + secret + "/x@nn/a":  "host:port",
	} {
		_, err := Open(location)
		wantError(t, err, want)
	}
}

func TestAnUnmountedFolderIsNotAnEmptyStore(t *testing.T) {
	root := filepath.Join(t.TempDir(), "mount")
	if err := os.Mkdir(root, 0o700); err != nil {
		t.Fatal(err)
	}
	s := open(t, root)
	s.put("a/b", nil)
	s.must(os.Rename(root, root+"-away"))
	for range 2 { // first with no folder, and then with a bare mount point
		s.wantOutOfReach("mounted")
		wantError(t, s.Put(t.Context(), "c", strings.NewReader(""), 0), "mounted")
		s.must(os.MkdirAll(root, 0o700))
	}
	s.must(os.Rename(filepath.Join(root+"-away", "a"), filepath.Join(root, "a")))
	s.wantNames("", "a/b")
	s.must(s.Remove(t.Context(), "a/b"))
	s.wantAbsent("a/b")
	if left, err := os.ReadDir(root); err != nil || len(left) > 0 {
		t.Errorf("%v is left, with the error %v", left, err)
	}
}

// listen returns the address of a server that accepts connections and never answers, or else hangs up.
func listen(t *testing.T, hangUp bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for hangUp {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestADeadlineEndsTheWaitForAServer(t *testing.T) {
	hadoopSettings(t)
	for _, hangUp := range []bool{false, true} {
		address := listen(t, hangUp)
		s3Settings(t, "http://"+address)
		for _, location := range []string{"s3://lists", "hdfs://" + address + "/a"} {
			s := open(t, location)
			for _, call := range []func(context.Context) error{
				func(ctx context.Context) error { _, err := s.Get(ctx, "a"); return err },
				func(ctx context.Context) error { _, err := s.List(ctx, "a"); return err },
				func(ctx context.Context) error { return s.Put(ctx, "a", strings.NewReader("a"), 1) },
				func(ctx context.Context) error { return s.Remove(ctx, "a") },
			} {
				ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
				start := time.Now()
				err := call(ctx)
				cancel()
				if !errors.Is(err, context.DeadlineExceeded) || time.Since(start) > stallTime/2 {
					t.Errorf("%s gave %v after %v", location, err, time.Since(start))
				}
			}
		}
	}
}
