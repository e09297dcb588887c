// Package demo runs the whole pipeline in one process: the real services, over
// real sockets, on the embedded broker.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/eegstream/eegstream/client"
	"github.com/eegstream/eegstream/internal/bus"
	"github.com/eegstream/eegstream/internal/cli"
	"github.com/eegstream/eegstream/internal/devbroker"
	"github.com/eegstream/eegstream/internal/encoder"
	"github.com/eegstream/eegstream/internal/ingest"
	"github.com/eegstream/eegstream/internal/output"
	"github.com/eegstream/eegstream/internal/play"
	"github.com/eegstream/eegstream/internal/trainer"
	"github.com/eegstream/eegstream/schema"
)

// A Demo is one run.
type Demo struct {
	Sources  []play.Source
	Ingest   ingest.Settings
	Trainer  trainer.Settings
	Features string // The file to write.
	Model    string // Likewise.

	Out      io.Writer // For the story.
	Log      *slog.Logger
	Progress func(done, total int)

	cfg   bus.Config
	bus   *bus.Bus
	began time.Time
}

// Run plays the demo, and stops everything that it started.
func (d *Demo) Run(ctx context.Context) (err error) {
	d.began = time.Now()
	features, err := output.Create(d.Features)
	if err != nil {
		return err
	}
	defer features.Abort()
	data, err := os.MkdirTemp("", "eegstream-broker-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(data)) }()
	broker, err := devbroker.Start(filepath.Join(data, "log"), []string{devbroker.FreePort})
	if err != nil {
		return err
	}
	defer broker.Close()
	d.cfg = bus.Config{Brokers: broker.ListenAddrs(), Partitions: 4, Logger: d.Log}
	if d.bus, err = bus.Dial(ctx, d.cfg, bus.Raw, bus.Epochs, bus.Features, bus.Models, bus.Dead); err != nil {
		return err
	}
	defer d.bus.Close()
	d.say("broker", "embedded, on %s", d.cfg.Brokers[0])

	ctx, stop := context.WithCancel(ctx)
	services, ctx := errgroup.WithContext(ctx)
	start := func(service cli.Runner, err error) error {
		if err == nil {
			services.Go(func() error { return service.Run(ctx, d.cfg, prometheus.NewRegistry()) })
		}
		return err
	}
	services.Go(func() error {
		defer stop()
		return d.story(ctx, start, features)
	})
	return services.Wait()
}

func (d *Demo) story(ctx context.Context, start func(cli.Runner, error) error, features *output.Writer) error {
	if err := start(ingest.New(d.Ingest)); err != nil {
		return err
	}
	if err := d.publish(ctx, d.Sources); err != nil {
		return err
	}
	result, err := trainer.Job{Settings: d.Trainer, Kafka: d.cfg, Log: d.Log, Progress: d.Progress}.Run(ctx)
	if err != nil {
		return err
	}
	trained := result.Model
	t := trained.Training
	d.say("trainer", "model %s from %d tensors of %d×%d×%d in %d passes", trained.ID, t.Data.Epochs,
		trained.Model.Shape[0], trained.Model.Shape[1], trained.Model.Shape[2], t.Passes)
	d.say("", "reconstruction error %.3f of the variance; %.0f%% of posteriors saturated, %.0f%% of units dead",
		t.Scores.ReconstructionError, 100*t.Scores.Saturated, 100*t.Scores.Dead)
	if err := trained.Save(d.Model); err != nil {
		return err
	}
	if err := start(encoder.New(encoder.Settings{Output: bus.Features})); err != nil {
		return err
	}
	if err := d.collect(ctx, features); err != nil {
		return err
	}
	fmt.Fprintf(d.Out, "\nFeatures: %s\nModel:    %s\n", d.Features, d.Model)
	return nil
}

func (d *Demo) publish(ctx context.Context, sources []play.Source) error {
	publisher, err := client.NewPublisher(ctx, client.Config(d.cfg))
	if err != nil {
		return err
	}
	defer publisher.Close()
	totals, err := play.Publish(ctx, publisher, sources, false)
	if err != nil {
		return err
	}
	d.say("publish", "%.0f s of EEG in %d streams to %s", totals.Seconds, len(sources), d.bus.Name(bus.Raw))
	if err := d.bus.AwaitGroup(ctx, ingest.GroupID, bus.Raw); err != nil {
		return err
	}
	epochs, err := d.count(ctx, bus.Epochs)
	d.say("ingest", "%d epochs on %s", epochs, d.bus.Name(bus.Epochs))
	return err
}

func (d *Demo) collect(ctx context.Context, features *output.Writer) error {
	if err := d.bus.AwaitGroup(ctx, encoder.GroupID(bus.Features), bus.Epochs); err != nil {
		return err
	}
	var shown []*schema.Feature
	total := 0
	err := client.Consume(ctx, client.Config(d.cfg), client.ConsumeOptions{Idle: time.Millisecond}, func(f *schema.Feature) error {
		if total++; len(shown) < 3 {
			shown = append(shown, f)
		}
		return features.Write(f)
	})
	if err != nil {
		return err
	}
	d.say("encoder", "%d features on %s, such as:", total, d.bus.Name(bus.Features))
	for _, f := range shown {
		d.say("", "%q at %g s: %.3f … (%d posteriors)", f.Origin.Stream, f.Origin.Onset, f.Posteriors[:min(5, len(f.Posteriors))], len(f.Posteriors))
	}
	dead, err := d.count(ctx, bus.Dead)
	if dead > 0 {
		d.say("", "%d records could not be used; the warnings say why", dead)
	}
	return errors.Join(err, features.Close())
}

func (d *Demo) count(ctx context.Context, t bus.Topic) (n int64, err error) {
	ranges, err := d.bus.Snapshot(ctx, t, time.Time{}, time.Time{})
	for _, r := range ranges {
		n += r.End - r.Start
	}
	return n, err
}

func (d *Demo) say(who, format string, args ...any) {
	clock := ""
	if who != "" {
		clock = fmt.Sprintf("%.1f s", time.Since(d.began).Seconds())
	}
	fmt.Fprintf(d.Out, "%7s  %-9s %s\n", clock, who, fmt.Sprintf(format, args...))
}
