// Command encoder turns the epochs topic into features.
package main

import (
	"context"
	"log/slog"

	"github.com/eegstream/eegstream/internal/cli"
	"github.com/eegstream/eegstream/internal/encoder"
)

const description = `Turn the epochs on eeg.epochs into features on eeg.features. Run any number of replicas.

Examples:

  encoder --brokers kafka:9092
  encoder --model model.safetensors --format json`

type command struct {
	Settings encoder.Settings `embed:""`
	Service  cli.Service      `embed:""`
	cli.Common
}

func (c *command) Run(ctx context.Context, log *slog.Logger) error {
	service, err := encoder.New(c.Settings)
	if err != nil {
		return err
	}
	return c.Service.Serve(ctx, log, "127.0.0.1:9102", service)
}

func main() { cli.Main("encoder", description, new(command)) }
