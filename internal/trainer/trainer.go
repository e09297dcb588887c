// Package trainer is the job that fits a model to files or to the epochs topic,
// and writes it to a file or to the registry.
package trainer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"google.golang.org/protobuf/proto"

	"github.com/eegstream/eegstream/internal/bundle"
	"github.com/eegstream/eegstream/internal/bus"
	"github.com/eegstream/eegstream/internal/epoch"
	"github.com/eegstream/eegstream/internal/fit"
	"github.com/eegstream/eegstream/internal/offline"
	"github.com/eegstream/eegstream/internal/registry"
	"github.com/eegstream/eegstream/internal/source"
	"github.com/eegstream/eegstream/schema"
)

// Settings are the job's flags.
type Settings struct {
	Paths []string `arg:"" optional:"" name:"path" help:"Recordings, folders or archives. With none, the epochs topic is read."`
	Out   string   `help:"Write the model to this file, instead of publishing it." placeholder:"FILE"`

	Fit    fit.Settings   `embed:"" group:"Training"`
	Files  source.Options `embed:"" group:"Reading files"`
	Epochs epoch.Settings `embed:"" group:"Epochs of files"`
}

// A Job is one training.
type Job struct {
	Settings
	Kafka    bus.Config
	Log      *slog.Logger
	Progress func(done, total int)
}

// Run trains, stores the model and returns it.
func (j Job) Run(ctx context.Context) (*bundle.Bundle, error) {
	var b *bus.Bus
	if topics := j.topics(); topics != nil {
		var err error
		if b, err = bus.Dial(ctx, j.Kafka, topics...); err != nil {
			return nil, err
		}
		defer b.Close()
	}
	spool, err := fit.NewSpool(j.Fit.SpoolDir, j.Fit.SkipFlags)
	if err != nil {
		return nil, err
	}
	defer spool.Close() //nolint:errcheck // Nothing in it is wanted.
	if len(j.Paths) > 0 {
		err = j.readFiles(ctx, spool)
	} else {
		err = j.readTopic(ctx, b, spool)
	}
	if err != nil {
		return nil, err
	}
	j.Log.Info(spool.Summary())
	trained, err := fit.Run{Settings: j.Fit, Spool: spool, Entries: spool.Entries(), Log: j.Log, Progress: j.Progress}.Fit(ctx)
	if err != nil {
		return nil, err
	}
	if j.Out != "" {
		return trained, trained.Save(j.Out)
	}
	return trained, publish(ctx, registry.New(b), trained)
}

func (j Job) topics() (topics []bus.Topic) {
	if len(j.Paths) == 0 {
		topics = append(topics, bus.Epochs)
	}
	if j.Out == "" {
		topics = append(topics, bus.Models)
	}
	return topics
}

func (j Job) readFiles(ctx context.Context, spool *fit.Spool) error {
	recipe, err := j.Epochs.Recipe(epoch.DefaultRecipe())
	if err != nil {
		return err
	}
	set, err := source.Find(ctx, j.Paths, j.Files, j.Log)
	if err != nil {
		return err
	}
	err = offline.Epochs(ctx, set, recipe, j.Log, func(_ *source.Recording, e *schema.Epoch) error { return spool.Add(e) })
	return errors.Join(err, set.Close())
}

func (j Job) readTopic(ctx context.Context, b *bus.Bus, spool *fit.Spool) error {
	junk := 0
	err := b.ReadAll(ctx, bus.Epochs, func(r bus.Record) error {
		e := new(schema.Epoch)
		if valid := proto.Unmarshal(r.Value, e) == nil && e.Validate() == nil; !valid {
			junk++
			return nil
		}
		return spool.Add(e)
	})
	if junk > 0 {
		j.Log.Warn("passed over records that are not epochs", "topic", b.Name(bus.Epochs), "records", junk)
	}
	return err
}

func publish(ctx context.Context, models *registry.Registry, trained *bundle.Bundle) error {
	file, err := trained.Marshal()
	if err != nil {
		return err
	}
	if _, err := models.Push(ctx, file); err != nil {
		return fmt.Errorf("publishing the model: %w", err)
	}
	state, err := models.State(ctx)
	if err != nil {
		return err
	}
	return models.Promote(ctx, trained.ID, state.Current(), "trained")
}
