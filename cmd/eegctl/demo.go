package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/eegstream/eegstream/internal/cli"
	"github.com/eegstream/eegstream/internal/demo"
	"github.com/eegstream/eegstream/internal/fit"
	"github.com/eegstream/eegstream/internal/ingest"
	"github.com/eegstream/eegstream/internal/play"
	"github.com/eegstream/eegstream/internal/simulate"
	"github.com/eegstream/eegstream/internal/source"
	"github.com/eegstream/eegstream/internal/trainer"
)

const (
	demoSubjects = 24
	demoSeconds  = 40
)

type demoCommand struct {
	Paths []string `arg:"" optional:"" name:"path" help:"Recordings, folders or archives. With none, EEG is simulated."`
	Out   string   `help:"File for the features; the model goes beside it (default: in a new temporary folder)." placeholder:"FILE"`

	Fit    fit.Settings    `embed:"" group:"Training"`
	Files  source.Options  `embed:"" group:"Reading files"`
	Ingest ingest.Settings `embed:""`
}

func (c *demoCommand) Run(ctx context.Context, log *slog.Logger, streams cli.Streams) (err error) {
	d := &demo.Demo{
		Ingest: c.Ingest, Trainer: trainer.Settings{Fit: c.Fit, Gate: trainer.DefaultGate(), Checkpoint: trainer.NoCheckpoint},
		Out: streams.Out, Log: cli.Quiet(log), Progress: cli.Progress(streams.Err, cli.Quiet(log), "training"),
	}
	if c.Out == "-" {
		return errors.New("the demo tells its story on standard output; give --out a file")
	}
	if len(c.Paths) == 0 {
		fmt.Fprintf(d.Out, "No recordings were given, so this is synthetic EEG: %d simulated subjects in two groups.\n\n", demoSubjects)
		subjects, err := simulated(demoSubjects, simulate.Options{})
		if err != nil {
			return err
		}
		d.Sources = play.Simulated(subjects, demoSeconds*256, 0)
	} else {
		set, findErr := source.Find(ctx, c.Paths, c.Files, log)
		if findErr != nil {
			return findErr
		}
		defer func() { err = errors.Join(err, set.Err(), set.Close()) }()
		d.Sources = play.Recordings(set, 0)
	}
	var dir string
	if c.Out == "" {
		if dir, err = os.MkdirTemp("", "eegstream-demo-"); err != nil {
			return err
		}
	}
	d.Features = cmp.Or(c.Out, filepath.Join(dir, "features.jsonl"))
	d.Model = strings.TrimSuffix(d.Features, filepath.Ext(d.Features)) + ".model.safetensors"
	return d.Run(ctx)
}
