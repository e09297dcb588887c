package fit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"time"

	"github.com/eegstream/eegstream/internal/bundle"
	"github.com/eegstream/eegstream/model"
)

// A Run is one training.
type Run struct {
	Settings
	Spool   *Spool
	Entries []*Entry
	Log     *slog.Logger
	// Progress, if not nil, hears how many tensors of all passes are done.
	Progress func(done, total int)
}

// Fit trains a model.
func (r Run) Fit(ctx context.Context) (*bundle.Bundle, error) {
	input, err := r.Input(FormsOf(r.Entries))
	if err != nil {
		return nil, err
	}
	entries, err := Readable(r.Entries, input, r.Log)
	if err != nil {
		return nil, err
	}
	tensoriser, err := input.NewTensoriser()
	if err != nil {
		return nil, err
	}
	m, err := model.New(r.sized(tensoriser.ModelConfig()), r.Seed)
	if err != nil {
		return nil, err
	}
	data, err := NewTensors(r.Spool, entries, input, int64(r.MaxMemory)/2)
	if err != nil {
		return nil, err
	}
	if input.Scaling, err = data.Standardise(ctx); err != nil {
		return nil, err
	}
	if r.paper() {
		if err := m.MatchMoments(data, r.Seed); err != nil {
			return nil, err
		}
	}
	b := &bundle.Bundle{Input: input, Training: bundle.Training{Options: r.options(), Passes: r.passes(), Data: describe(entries)}}
	r.Log.Info("training", "epochs", len(entries), "subjects", b.Training.Data.Subjects, "shape", m.Shape, "passes", r.passes())
	if b.Model, err = r.train(ctx, m, data); err != nil {
		return nil, err
	}
	if b.Training.Scores, err = model.Assess(ctx, b.Model, data, r.Threads); err != nil {
		return nil, err
	}
	r.report(b.Training.Scores)
	return b, nil
}

func (r Run) train(ctx context.Context, m *model.Model, data model.Data) (*model.Model, error) {
	trainer, err := model.NewTrainer(m, r.options())
	if err != nil {
		return nil, err
	}
	for trainer.Passes() < r.passes() {
		began, before := time.Now(), trainer.Passes()*data.Len()
		report, err := trainer.Pass(ctx, data, func(done int) {
			if r.Progress != nil {
				r.Progress(before+done, r.passes()*data.Len())
			}
		})
		if err != nil {
			return nil, fmt.Errorf("pass %d: %w", trainer.Passes()+1, err)
		}
		r.Log.Debug("pass", "pass", trainer.Passes(), "took", time.Since(began), "reconstruction_error", report.ReconstructionError)
	}
	return trainer.Model(), nil
}

func (r Run) report(scores model.Report) {
	r.Log.Info("trained", "reconstruction_error", fmt.Sprintf("%.4f", scores.ReconstructionError),
		"saturated", fmt.Sprintf("%.1f%%", 100*scores.Saturated), "dead", fmt.Sprintf("%.1f%%", 100*scores.Dead))
	if scores.Collapsed() {
		r.Log.Warn("the posteriors have collapsed, and make poor features; raise --sigma or lower --learning-rate")
	}
}

func describe(entries []*Entry) bundle.Data {
	d := bundle.Data{Epochs: len(entries), LowestRate: entries[0].SourceRate}
	subjects, digest := make(map[string]bool), sha256.New()
	for _, e := range entries {
		subjects[e.Subject] = true
		fmt.Fprintln(digest, e.ID)
		d.LowestRate = min(d.LowestRate, e.SourceRate)
		if !e.Time.IsZero() && (d.First.IsZero() || e.Time.Before(d.First)) {
			d.First = e.Time
		}
		if e.Time.After(d.Last) {
			d.Last = e.Time
		}
	}
	d.Subjects, d.Digest = len(subjects), hex.EncodeToString(digest.Sum(nil)[:16])
	return d
}
