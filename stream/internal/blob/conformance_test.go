package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestAnObjectComesBackAsItWasPut(t *testing.T) {
	onEach(t, func(s subject) {
		for _, size := range []int{1, large, 0, 4 << 20, 10 << 20, 513} {
			content := random(size)
			s.put("a/b", content)
			s.wantContent("a/b", content)
		}
		s.must(s.Put(s.Context(), "a/b", strings.NewReader("only this, not that"), 9))
		s.wantContent("a/b", []byte("only this"))
		s.wantNames("", "a/b")
	})
}

func TestNamesAreKeptAsTheyAre(t *testing.T) {
	onEach(t, func(s subject) {
		names := []string{".hidden", "a b+c&d#e", "dt=2026%2F12/_SUCCESS", "x.part-1", "广东/名单.parquet"}
		for _, name := range names {
			s.put(name, []byte(name))
			s.wantContent(name, []byte(name))
		}
		s.wantNames("", names...)
		for _, name := range names {
			s.must(s.Remove(s.Context(), name))
		}
		s.wantNames("")
		for _, name := range []string{"", ".", "/a", "a/", "a//b", "../a", "a/../b", `a\b`} {
			_, err := s.read(name)
			for _, err := range []error{err, s.Put(s.Context(), name, strings.NewReader(""), 0), s.Remove(s.Context(), name)} {
				wantError(s.T, err, "not a relative path")
			}
		}
	})
}

func TestAListingHasAllBelowItsFolderInOrder(t *testing.T) {
	onEach(t, func(s subject) {
		s.wantNames("")
		for _, name := range []string{"ab", "a/z", "a/b/c/d", "a/b.x", "a.x"} {
			s.put(name, nil)
		}
		s.wantNames("", "a.x", "a/b.x", "a/b/c/d", "a/z", "ab")
		s.wantNames("a", "a/b.x", "a/b/c/d", "a/z")
		s.wantNames("a/b/", "a/b/c/d")
		s.wantNames("ab")
		s.wantNames("not/there")
	})
}

func TestAListingOfSeveralPages(t *testing.T) {
	onEach(t, func(s subject) {
		count := 1010
		if _, ok := s.backend.(*s3); !ok {
			count = 110 // the HDFS in .ci has pages of 100
		}
		var names []string
		var puts errgroup.Group
		puts.SetLimit(4)
		for i := range count {
			name := fmt.Sprintf("many/%04d", i)
			names = append(names, name)
			puts.Go(func() error { return s.Put(s.Context(), name, strings.NewReader(""), 0) })
		}
		s.must(puts.Wait())
		s.wantNames("many", names...)
	})
}

func TestRemovingTakesOneObjectAndMayBeRepeated(t *testing.T) {
	onEach(t, func(s subject) {
		s.wantAbsent("a/b/c")
		s.put("a/b/c", []byte("c"))
		s.put("a/d", []byte("d"))
		s.wantAbsent("a/b")
		for _, name := range []string{"a/b/c", "a/b/c", "not/there", "a"} {
			s.must(s.Remove(s.Context(), name))
		}
		s.wantAbsent("a/b/c")
		s.wantNames("", "a/d")
	})
}

func TestAFailedPutChangesNothing(t *testing.T) {
	onEach(t, func(s subject) {
		s.put("kept", []byte("old"))
		for _, size := range []int64{100, large} {
			for _, name := range []string{"kept", "new"} {
				content := random(int(size))
				atTheEnd := func(fail func() error) io.ReaderAt {
					return watched{content, func(end int64) error {
						if end < size {
							return nil
						}
						return fail()
					}}
				}
				wantError(s.T, s.Put(s.Context(), name, bytes.NewReader(content[1:]), size), "shorter than its size")
				wantError(s.T, s.Put(s.Context(), name, atTheEnd(func() error { return fs.ErrNotExist }), size), "does not exist")
				ctx, cancel := context.WithCancel(s.Context())
				err := s.Put(ctx, name, atTheEnd(func() error { cancel(); return ctx.Err() }), size)
				if cancel(); !errors.Is(err, context.Canceled) {
					s.Errorf("a cancelled put gives %v", err)
				}
			}
		}
		s.wantContent("kept", []byte("old"))
		s.wantNames("", "kept")
	})
}

func TestAnUnfinishedPutIsListedAndCanBeRemoved(t *testing.T) {
	onEach(t, func(s subject) {
		ctx, cancel := context.WithCancel(s.Context())
		stuck := make(chan struct{})
		var put sync.WaitGroup
		defer put.Wait()
		defer cancel()
		put.Go(func() {
			defer close(stuck)
			_ = s.Put(ctx, "a/b", watched{random(large), func(end int64) error {
				if end == large {
					stuck <- struct{}{}
					<-ctx.Done()
				}
				return ctx.Err()
			}}, large)
		})
		<-stuck
		s.wantAbsent("a/b")
		s.wantNames("other")
		names, err := s.List(ctx, "a")
		if err != nil || len(names) != 1 || !strings.HasPrefix(names[0], "a/b.part-") {
			s.Fatalf("the listing is %q, with the error %v", names, err)
		}
		s.must(s.Remove(ctx, names[0]))
		s.wantNames("")
	})
}

func TestAnEndedContextStopsEveryCall(t *testing.T) {
	onEach(t, func(s subject) {
		content := random(large)
		s.put("a", content)
		ctx, cancel := context.WithCancel(s.Context())
		defer cancel()
		object, err := s.Get(ctx, "a")
		s.must(err)
		defer object.Close()
		_, err = io.ReadFull(object, make([]byte, 10))
		s.must(err)
		cancel()
		_, readErr := io.ReadAll(object)
		_, getErr := s.Get(ctx, "a")
		_, listErr := s.List(ctx, "")
		for _, err := range []error{readErr, getErr, listErr, s.Remove(ctx, "a"), s.Put(ctx, "a", strings.NewReader(""), 0)} {
			if !errors.Is(err, context.Canceled) {
				s.Errorf("the error is %v", err)
			}
		}
		s.wantContent("a", content)
	})
}

func TestAReaderNeverSeesAMixOfTwoPuts(t *testing.T) {
	onEach(t, func(s subject) {
		versions := [][]byte{random(70_000), random(100_000)}
		s.put("a", versions[0])
		var calls errgroup.Group
		for _, content := range versions {
			calls.Go(func() error {
				for range 15 {
					if err := s.Put(s.Context(), "a", bytes.NewReader(content), int64(len(content))); err != nil {
						return err
					}
					got, err := s.read("a")
					if errors.Is(err, errChanged) {
						continue
					}
					if err != nil || !bytes.Equal(got, versions[0]) && !bytes.Equal(got, versions[1]) {
						return errors.Join(fmt.Errorf("got %d bytes that are neither version", len(got)), err)
					}
				}
				return nil
			})
		}
		s.must(calls.Wait())
		s.wantNames("", "a")
	})
}

func TestPutsAndRemovalsShareAFolder(t *testing.T) {
	onEach(t, func(s subject) {
		var calls errgroup.Group
		for _, name := range []string{"a/b/1", "a/b/2", "a/3"} {
			calls.Go(func() (err error) {
				for i := 0; i < 20 && err == nil; i++ {
					putErr := s.Put(s.Context(), name, strings.NewReader("x"), 1)
					_, readErr := s.read(name)
					_, listErr := s.List(s.Context(), "")
					err = errors.Join(putErr, readErr, listErr, s.Remove(s.Context(), name))
				}
				return err
			})
		}
		s.must(calls.Wait())
		s.wantNames("")
	})
}
