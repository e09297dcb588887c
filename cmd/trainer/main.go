// Command trainer fits a model to recordings or to the epochs topic.
package main

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/eegstream/eegstream/internal/cli"
	"github.com/eegstream/eegstream/internal/trainer"
)

const description = `Fit a tensor-variate RBM to recordings, or to eeg.epochs, and print its ID.

Examples:

  trainer recordings/ --out model.safetensors
  trainer --brokers kafka:9092`

type command struct {
	Settings trainer.Settings `embed:""`
	Kafka    cli.Kafka        `embed:"" group:"Kafka"`
	cli.Common
}

func (c *command) Run(ctx context.Context, log *slog.Logger, streams cli.Streams) error {
	cfg, err := c.Kafka.Config(log, 0)
	if err != nil {
		return err
	}
	job := trainer.Job{Settings: c.Settings, Kafka: cfg, Log: log, Progress: cli.Progress(streams.Err, log, "training")}
	trained, err := job.Run(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintln(streams.Out, trained.ID)
	return nil
}

func main() { cli.Main("trainer", description, new(command)) }
