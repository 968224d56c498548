package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"sluice/bench/internal/process"
	"sluice/bench/internal/result"
)

// A floor does only a part of sluice's work, in the harness's own process and from memory. It reads no cell, and has no state.
const floorName = "floor"

// floors returns the floor and the disk floor of a file's audit. Both write the output of sluice's last run, and a stored copy of that.
// The disk floor does nothing else. The floor meanwhile hashes the input, and decompresses it if it is Parquet.
func (w workspace) floors(input string) []contender {
	copies := []string{w.path("floor-output.parquet"), w.path("floor-stored.parquet")}
	floor := func(name string, meanwhile func(content []byte) error) contender {
		return contender{name: name, otherWork: true, run: func() (process.Sample, error) {
			content, inputErr := os.ReadFile(w.path(input))
			output, outputErr := os.ReadFile(w.path("sluice.parquet"))
			if err := errors.Join(inputErr, outputErr, os.RemoveAll(copies[0]), os.RemoveAll(copies[1])); err != nil {
				return process.Sample{}, err
			}
			var work errgroup.Group
			start := time.Now()
			for _, path := range copies {
				work.Go(func() error { return store(path, output) })
			}
			err := errors.Join(meanwhile(content), work.Wait())
			return process.Sample{Took: time.Since(start)}, err
		}}
	}
	return []contender{floor(floorName, hashAndDecompress), floor("disk floor", func([]byte) error { return nil })}
}

// uploadFloor is the floor of a service: it receives each file over HTTP, hashes and decompresses it, and stores its bytes once.
func (w workspace) uploadFloor(names []string) contender {
	return contender{name: floorName, otherWork: true, run: func() (process.Sample, error) {
		buffers := make(chan *bytes.Buffer, batchesAtOnce)
		for range batchesAtOnce {
			buffers <- bytes.NewBuffer(bytes.Repeat([]byte{1}, 64*w.Rows)) // touched, as a warm service's memory is
		}
		server := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, upload *http.Request) {
			content := <-buffers
			defer func() { buffers <- content }()
			content.Reset()
			var work errgroup.Group
			_, err := content.ReadFrom(upload.Body)
			work.Go(func() error { return store(w.path("floor", upload.FormValue("batch")), content.Bytes()) })
			if err := errors.Join(err, hashAndDecompress(content.Bytes()), work.Wait()); err != nil {
				http.Error(answer, err.Error(), http.StatusInternalServerError)
				return
			}
			_, _ = io.WriteString(answer, "{}")
		}))
		defer server.Close()
		took, _, err := w.postAll(&node{name: floorName, address: server.Listener.Addr().String()}, names, batchesAtOnce)
		return process.Sample{Took: took}, errors.Join(err, os.RemoveAll(w.path("floor")))
	}}
}

func store(path string, content []byte) error {
	return writeFile(path, func(out io.Writer) error { return writeSyncing(out.(*os.File), content) })
}

// writeSyncing syncs as it goes, so that the disk never waits for the copying.
func writeSyncing(file *os.File, content []byte) error {
	var syncs errgroup.Group
	syncs.SetLimit(1)
	for piece := range slices.Chunk(content, 4<<20) {
		if _, err := file.Write(piece); err != nil {
			return errors.Join(err, syncs.Wait())
		}
		syncs.TryGo(file.Sync)
	}
	return syncs.Wait()
}

func hashAndDecompress(content []byte) error {
	var hashing sync.WaitGroup
	defer hashing.Wait()
	hashing.Go(func() { sha256.Sum256(content) })
	if !bytes.HasPrefix(content, []byte("PAR1")) {
		return nil
	}
	file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)), parquet.SkipPageIndex(true))
	if err != nil {
		return err
	}
	var work errgroup.Group
	work.SetLimit(runtime.GOMAXPROCS(0))
	for _, group := range file.Metadata().RowGroups {
		for _, chunk := range group.Columns {
			start := cmp.Or(chunk.MetaData.DictionaryPageOffset, chunk.MetaData.DataPageOffset)
			work.Go(func() error { return decompressPages(content[start:][:chunk.MetaData.TotalCompressedSize]) })
		}
	}
	return work.Wait()
}

func decompressPages(chunk []byte) (err error) {
	var unpacked []byte
	for len(chunk) > 0 {
		var header format.PageHeader
		rest := bytes.NewReader(chunk)
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(rest)).Decode(&header); err != nil {
			return err
		}
		chunk = chunk[len(chunk)-rest.Len():]
		if unpacked, err = s2.Decode(unpacked[:cap(unpacked)], chunk[:header.CompressedPageSize]); err != nil {
			return err
		}
		chunk = chunk[header.CompressedPageSize:]
	}
	return nil
}

func hasFloor(j result.Job) bool {
	_, has := j.Quickest(floorName)
	return has
}
