package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/bench/gen"
	"sluice/bench/internal/process"
)

// configureService gives the service more settings, and the state as it is before the batch.
func (w workspace) configureService(more string) error {
	text := settings + "state: used-state\nhttp: {listen: '127.0.0.1:0'}\n" + more
	return errors.Join(os.WriteFile(w.path("service.yaml"), []byte(text), 0o666), w.resetState())
}

// whileServing gives work the service's address, once it listens and its log says ready.
func (w workspace) whileServing(ready string, work func(address string) error) error {
	serve := exec.Command(w.sluice, "serve", "--config", w.path("service.yaml"))
	pipe, err := serve.StderrPipe()
	if err == nil {
		err = serve.Start()
	}
	if err != nil {
		return err
	}
	defer func() { _, _ = serve.Process.Kill(), serve.Wait() }()
	log := bufio.NewReader(pipe)
	for said := ""; ; {
		line, err := log.ReadString('\n')
		said += line
		if err != nil {
			return fmt.Errorf("the service has ended: %s", said)
		}
		if address := regexp.MustCompile(`listen=(\S+)`).FindStringSubmatch(said); address != nil && strings.Contains(said, ready) {
			go io.Copy(io.Discard, log) //nolint:errcheck // until it is killed
			return work(address[1])
		}
	}
}

func residentMB(address string) (float64, error) {
	response, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if value := regexp.MustCompile(`\nprocess_resident_memory_bytes (\S+)`).FindSubmatch(text); value != nil {
		resident, err := strconv.ParseFloat(string(value[1]), 64)
		return resident / 1e6, err
	}
	return 0, errors.Join(err, errors.New("this system does not say how much memory a process has"))
}

// measureSmallBatches posts one slice of the batch after another, and times each from its request to its receipt.
func measureSmallBatches(w workspace) error {
	const batchesInRound = 10
	if err := w.configureService(""); err != nil {
		return err
	}
	size, start := w.Rows/1000, w.Job
	start.Rows = size * (1 + batchesInRound*w.rounds)
	var samples []process.Sample
	return w.whileServing("", func(address string) error {
		for rows := range slices.Chunk(slices.Collect(start.Batch()), size) {
			s, err := post(address, rows)
			if err != nil {
				return err
			}
			samples = append(samples, s)
		}
		w.found.AddTiming("sluice", samples[1:])
		return nil
	})
}

func post(address string, rows []gen.Row) (process.Sample, error) {
	var file bytes.Buffer
	if err := gen.WriteRows(&file, slices.Values(rows)); err != nil {
		return process.Sample{}, err
	}
	start := time.Now()
	response, err := http.Post("http://"+address+"/v1/batches?name=small.parquet", "application/octet-stream", &file)
	if err != nil {
		return process.Sample{}, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	s := process.Sample{Took: time.Since(start)}
	var receipt struct {
		Rows     int
		Replayed bool
	}
	if err := errors.Join(err, json.Unmarshal(answer, &receipt)); err != nil || receipt.Rows != len(rows) || receipt.Replayed {
		return s, errors.Join(err, fmt.Errorf("the service has not audited a new batch: %s", answer))
	}
	return s, nil
}
