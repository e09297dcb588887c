// Command trainer fits a model to recordings or to the epochs topic.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/eegstream/eegstream/internal/cli"
	"github.com/eegstream/eegstream/internal/trainer"
)

const description = `Fit a tensor-variate RBM to recordings, or to eeg.epochs, and print its ID.

Without --out, it starts from the current model and promotes the result if that passes the gate. It exits with 0 if a model was written or promoted, 3 if it was rejected, 4 if there was no new data, and 1 if it failed.

Examples:

  trainer recordings/ --out model.safetensors
  trainer --brokers kafka:9092 --since 7d --every 24h`

const (
	rejectedCode  = 3
	noNewDataCode = 4
)

type command struct {
	Settings trainer.Settings `embed:""`
	Schedule trainer.Schedule `embed:"" group:"Retraining"`
	Kafka    cli.Kafka        `embed:"" group:"Kafka"`
	cli.Common
}

func (c *command) Run(ctx context.Context, log *slog.Logger, streams cli.Streams) error {
	cfg, err := c.Kafka.Config(log, 0)
	if err != nil {
		return err
	}
	debug.SetMemoryLimit(int64(c.Settings.Fit.MaxMemory) / 10 * 9)
	job := trainer.Job{Settings: c.Settings, Kafka: cfg, Log: log, Progress: cli.Progress(streams.Err, log, "training")}
	result, err := c.Schedule.Run(ctx, job)
	if result.Model != nil {
		fmt.Fprintln(streams.Out, result.Model.ID)
	}
	switch result.Outcome {
	case trainer.Rejected:
		return &cli.ExitError{Code: rejectedCode, Err: fmt.Errorf("the model is kept but not promoted: %s. To serve it anyway: eegctl models promote %s", result.Reason, result.Model.ID)}
	case trainer.NoNewData:
		return &cli.ExitError{Code: noNewDataCode, Err: fmt.Errorf("no new data: %s", result.Reason)}
	case trainer.Promoted, trainer.Written:
		log.Info(string(result.Outcome), "model", result.Model.ID)
	}
	return err
}

func main() { cli.Main("trainer", description, new(command)) }
