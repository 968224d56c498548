package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"sluice/bench/internal/process"
	"sluice/bench/internal/result"
)

const floorName = "floor"

// floor is the least work that any program must do: decompress the three columns that the audit needs,
// and meanwhile copy the file and sync the copy. It starts no process.
func (w workspace) floor() contender {
	return contender{name: floorName, otherWork: true, run: func() (process.Sample, error) {
		content, err := os.ReadFile(w.path("batch.parquet"))
		if err := errors.Join(err, os.RemoveAll(w.path("floor.parquet"))); err != nil {
			return process.Sample{}, err
		}
		start := time.Now()
		file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)), parquet.SkipPageIndex(true))
		if err != nil {
			return process.Sample{}, err
		}
		var work errgroup.Group
		work.Go(func() error { return copyFile(w.path("batch.parquet"), w.path("floor.parquet")) })
		for _, group := range file.Metadata().RowGroups {
			for _, chunk := range group.Columns {
				if meta := chunk.MetaData; meta.PathInSchema[0] == "phone" || meta.PathInSchema[0] == "province" || meta.PathInSchema[0] == "area_code" {
					work.Go(func() error { return decompressPages(content[meta.DictionaryPageOffset:][:meta.TotalCompressedSize]) })
				}
			}
		}
		err = work.Wait()
		return process.Sample{Took: time.Since(start)}, err
	}}
}

// diskFloor only writes what sluice must make durable: the output of its last run, and a stored copy of that.
func (w workspace) diskFloor() contender {
	copies := []string{w.path("floor-output.parquet"), w.path("floor-stored.parquet")}
	return contender{name: "disk floor", otherWork: true, run: func() (process.Sample, error) {
		if err := errors.Join(os.RemoveAll(copies[0]), os.RemoveAll(copies[1])); err != nil {
			return process.Sample{}, err
		}
		content, err := os.ReadFile(w.path("sluice.parquet"))
		if err != nil {
			return process.Sample{}, err
		}
		var work errgroup.Group
		start := time.Now()
		for _, path := range copies {
			work.Go(func() error {
				return writeFile(path, func(out io.Writer) error { return writeSyncing(out.(*os.File), content) })
			})
		}
		err = work.Wait()
		return process.Sample{Took: time.Since(start)}, err
	}}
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
