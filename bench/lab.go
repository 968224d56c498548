package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A lab is a workplace and a broker.
type lab struct {
	workplace
	sluice, broker string
}

// withTopic gives a try a topic of its own, a client that reads another, and the state as it is before the batch.
func (l lab) withTopic(readSuffix string, try func(client *kgo.Client, topic string) error) error {
	ctx, topic := context.Background(), "bench"+rand.Text()[:8]
	client, err := kgo.NewClient(kgo.SeedBrokers(l.broker), kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.MaxBufferedBytes(32<<20), kgo.FetchMaxBytes(16<<20), kgo.FetchMaxPartitionBytes(8<<20), kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	if _, err := admin.CreateTopics(ctx, 1, -1, nil, topic, topic+".receipts", topic+".rejected"); err != nil {
		return err
	}
	defer admin.DeleteTopics(ctx, topic, topic+".receipts", topic+".rejected") //nolint:errcheck // retention removes what is left
	client.AddConsumeTopics(topic + readSuffix)
	service := fmt.Sprintf("state: used-state\nhttp: {listen: '127.0.0.1:0'}\nkafka: {brokers: '%s', topics: %s, receipts: %[2]s.receipts, rejected: %[2]s.rejected, owners: bench.owners}\n", l.broker, topic)
	if err := errors.Join(os.WriteFile(l.path("service.yaml"), []byte(settings+service), 0o666), copyDurably(l.path("state"), l.path("used-state"))); err != nil {
		return err
	}
	return try(client, topic)
}

// whileServing gives work the service's address, once it consumes.
func (l lab) whileServing(work func(address string) error) error {
	serve := exec.Command(l.sluice, "serve", "--config", l.path("service.yaml"))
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
		if said += line; err != nil {
			return fmt.Errorf("the service has ended: %s", said)
		}
		if address := regexp.MustCompile(`listen=(\S+)`).FindStringSubmatch(said); address != nil && strings.Contains(said, "consuming") {
			go io.Copy(io.Discard, log) //nolint:errcheck // until it is killed
			return work(address[1])
		}
	}
}

func residentBytes(address string) (float64, error) {
	response, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if value := regexp.MustCompile(`\nprocess_resident_memory_bytes (\S+)`).FindSubmatch(text); value != nil {
		return strconv.ParseFloat(string(value[1]), 64)
	}
	return 0, errors.Join(err, errors.New("this system does not say how much memory a process has"))
}
