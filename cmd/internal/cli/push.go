package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/stream"
	"sluice/stream/kafka"
)

type pushFlags struct {
	kafka.PushOptions
	brokers         []string
	topic, receipts string
}

func (a *app) pushCommand() *cobra.Command {
	var f pushFlags
	command := &cobra.Command{
		Use:   "push FILE",
		Short: "Send a file to the service through Kafka",
		Long: `Send a file in chunks. The brokers, the topics, TLS and SASL come from the
configuration's kafka section, if there is one. It needs no state folder.`,
		Example: "  sluice push june.parquet --brokers kafka:9092 --profile nps --batch gd-0630 --wait",
		Run:     a.action(func(ctx context.Context, args []string) error { return a.push(ctx, args[0], f) }),
	}
	flags := command.Flags()
	flags.StringSliceVar(&f.brokers, "brokers", nil, "`HOST:PORT` of some brokers, with commas")
	flags.StringVar(&f.topic, "topic", "", "the `TOPIC` to send to (default: the first of kafka.topics, else sluice.in)")
	flags.StringVar(&f.receipts, "receipts", "", "the `TOPIC` of the receipts (default: kafka.receipts, else sluice.receipts)")
	flags.BoolVar(&f.Wait, "wait", false, "print the receipt, once the batch is audited and delivered")
	a.addTimeoutFlag(command)
	addAuditFlags(command, &f.BatchOptions)
	return command
}

func (a *app) push(ctx context.Context, path string, f pushFlags) error {
	settings, err := a.pushSettings(f)
	if err != nil {
		return err
	}
	bar := newFileBar("pushing", []stream.Arrival{{Name: path}})
	defer bar.close()
	f.Progress, f.Sent = bar.add, func(p kafka.Pushed) {
		bar.close()
		if !f.Wait {
			a.print(p, func() { a.printf("pushed %s to %s (%s bytes)\n", printable(p.File), p.Topic, count(int(p.Bytes))) })
		}
	}
	receipt, err := kafka.Push(ctx, settings, path, f.PushOptions)
	if receipt == nil {
		return err
	}
	if receipt.Status != stream.StatusRefused || a.json {
		a.printReceipt(*receipt)
	}
	a.reportHold(*receipt)
	switch {
	case receipt.Status == stream.StatusHeld, receipt.Status == stream.StatusDryRun:
	case receipt.Status == stream.StatusRefused:
		return &stream.Error{Kind: stream.Refused, Message: receipt.Error, Code: receipt.Code, Values: receipt.Values}
	case receipt.Error != "":
		return &stream.Error{Kind: stream.Failed, Message: receipt.Error}
	}
	return nil
}

func (a *app) pushSettings(f pushFlags) (kafka.Settings, error) {
	c, err := a.readConfig()
	if err != nil {
		return kafka.Settings{}, err
	}
	s := c.Kafka
	if f.brokers != nil {
		s.Brokers = f.brokers
	}
	if f.topic != "" {
		s.Topics = []string{f.topic}
	}
	if f.receipts != "" {
		s.Receipts = f.receipts
	}
	if !s.Consumes() {
		return s, usage("there is nowhere to push to: pass --brokers and --topic, or add a kafka section to the configuration")
	} else if err := s.Validate(); err != nil {
		return s, usage("%v", err)
	}
	return s, f.Validate()
}
