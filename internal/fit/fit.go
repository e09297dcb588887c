package fit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"slices"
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

	// The rest is optional.

	// Parent gives a warm start: its parameters, scaling, channels and recipe.
	Parent *bundle.Bundle
	// Resume is a trainer's state and Curve the scores of its passes, as Save was
	// given them in an equal run.
	Resume []byte
	Curve  []model.Report
	// Save is called after each pass, with the scores of all passes so far.
	Save func(*model.Trainer, []model.Report) error
	// Progress hears how many tensors of all passes are done.
	Progress func(done, total int)
}

// Input returns how a run's epochs become tensors; it is unscaled unless it is
// the parent's.
func (r Run) Input() (bundle.Input, error) {
	if r.Parent != nil {
		return r.Parent.Input, nil
	}
	return r.TensorSettings.Input(FormsOf(r.Entries))
}

// Fit trains a model.
func (r Run) Fit(ctx context.Context) (*bundle.Bundle, error) {
	request := r.Digest()
	input, err := r.Input()
	if err == nil && r.Parent != nil {
		r.Settings, err = r.warm(r.Parent)
	}
	if err == nil {
		r.Entries, err = Readable(r.Entries, input, r.Log)
	}
	if err != nil {
		return nil, err
	}
	m, data, err := r.start(ctx, input)
	if err != nil {
		return nil, err
	}
	b := &bundle.Bundle{Input: data.input, Training: bundle.Training{Options: r.options(), Passes: r.passes(), Data: Describe(r.Entries), Request: request}}
	r.Log.Info("training", "epochs", len(r.Entries), "subjects", b.Training.Data.Subjects, "shape", m.Shape, "passes", r.passes(), "warm", r.Parent != nil)
	if b.Model, b.Training.Curve, err = r.train(ctx, m, data); err != nil {
		return nil, err
	}
	if b.Training.Scores, err = model.Assess(ctx, b.Model, data, r.Threads); err != nil {
		return nil, err
	}
	r.report(b.Training.Scores)
	b.Training.Typical, b.Training.Histogram, err = summarise(b.Model, data)
	return b, err
}

// start returns the model before training, and the scaled tensors.
func (r Run) start(ctx context.Context, input bundle.Input) (*model.Model, *Tensors, error) {
	tensoriser, err := input.NewTensoriser()
	if err != nil {
		return nil, nil, err
	}
	var m *model.Model
	if r.Parent != nil {
		m = r.Parent.Model
	} else if m, err = model.New(r.sized(tensoriser.ModelConfig()), r.Seed); err != nil {
		return nil, nil, err
	}
	cache, err := r.cacheBytes(m)
	if err != nil {
		return nil, nil, err
	}
	data, err := NewTensors(r.Spool, r.Entries, input, cache)
	if err != nil || r.Parent != nil {
		return m, data, err
	}
	if _, err = data.Standardise(ctx); err == nil && r.paper() {
		err = m.MatchMoments(data, r.Seed)
	}
	return m, data, err
}

// cacheBytes returns how much of the memory allowed is left for tensors.
func (r Run) cacheBytes(m *model.Model) (int64, error) {
	const (
		process  = 96 << 20 // The program, Kafka's buffers and the collector's least slack.
		perEntry = 600
		copies   = 24 // Of the visible bias: gradients, optimiser state, undo and checkpoints.
	)
	needed := process + perEntry*int64(len(r.Spool.sample.ids)) + 4*(copies*int64(len(m.VisibleBias))+int64(r.options().Batch)*int64(m.InputLen()))
	if needed > int64(r.MaxMemory) {
		return 0, fmt.Errorf("training needs about %v, more than --max-memory %v; raise it, or lower --batch or --max-epochs", Bytes(needed), r.MaxMemory)
	}
	return (int64(r.MaxMemory) - needed) / 4 * 3, nil // The rest lets the collector run seldom.
}

// resume returns a trainer and its learning curve: the checkpoint's, if it is usable.
func (r Run) resume(m *model.Model) (*model.Trainer, []model.Report, error) {
	trainer, err := model.NewTrainer(m, r.options())
	if err != nil || r.Resume == nil {
		return trainer, nil, err
	}
	if err = trainer.UnmarshalBinary(r.Resume); err == nil && len(r.Curve) != trainer.Passes() {
		err = fmt.Errorf("it has the scores of %d of its %d passes", len(r.Curve), trainer.Passes())
	}
	if err != nil {
		r.Log.Warn("the checkpoint is unusable; starting again", "error", err)
		r.Resume = nil
		return r.resume(m)
	}
	r.Log.Info("resuming from a checkpoint", "passes_done", trainer.Passes())
	return trainer, slices.Clone(r.Curve), nil
}

func (r Run) train(ctx context.Context, m *model.Model, data model.Data) (*model.Model, []model.Report, error) {
	trainer, curve, err := r.resume(m)
	if err != nil {
		return nil, nil, err
	}
	for trainer.Passes() < r.passes() {
		began, before := time.Now(), trainer.Passes()*data.Len()
		report, err := trainer.Pass(ctx, data, func(done int) {
			if r.Progress != nil {
				r.Progress(before+done, r.passes()*data.Len())
			}
		})
		if err != nil {
			return nil, nil, fmt.Errorf("pass %d: %w", trainer.Passes()+1, err)
		}
		r.Log.Debug("pass", "pass", trainer.Passes(), "took", time.Since(began), "reconstruction_error", report.ReconstructionError)
		curve = append(curve, report)
		if r.Save != nil {
			if err := r.Save(trainer, curve); err != nil {
				return nil, nil, err
			}
		}
	}
	return trainer.Model(), curve, nil
}

func (r Run) report(scores model.Report) {
	r.Log.Info("trained", "reconstruction_error", fmt.Sprintf("%.4f", scores.ReconstructionError),
		"saturated", fmt.Sprintf("%.1f%%", 100*scores.Saturated), "dead", fmt.Sprintf("%.1f%%", 100*scores.Dead))
	if scores.Collapsed() {
		r.Log.Warn("the posteriors have collapsed, and make poor features; if they are saturated raise --sigma, and if dead lower it or train longer")
	}
}

const histogramBins = 50

// summarise returns the typical scores, and the histogram of the posteriors, of
// up to a thousand tensors, spread evenly.
func summarise(m *model.Model, data model.Data) (bundle.Typical, []int, error) {
	n, histogram := min(data.Len(), 1000), make([]int, histogramBins)
	evaluator, posteriors, buf := model.NewEvaluator(m), make([]float32, m.Hidden), make([]float32, m.InputLen())
	errs, energies := make([]float64, n), make([]float64, n)
	for i := range n {
		tensor, err := data.Tensor(i*data.Len()/n, buf)
		if err != nil {
			return bundle.Typical{}, nil, err
		}
		score := evaluator.Score(posteriors, tensor)
		errs[i], energies[i] = score.ReconstructionError, score.FreeEnergy
		for _, p := range posteriors {
			histogram[max(0, min(int(p*histogramBins), histogramBins-1))]++
		}
	}
	return bundle.NewTypical(errs, energies), histogram, nil
}

// Describe summarises a set of epochs that is not empty.
func Describe(entries []*Entry) bundle.Data {
	d := bundle.Data{Epochs: len(entries), Subjects: len(bySubject(entries)), LowestRate: entries[0].SourceRate}
	digest := sha256.New()
	for _, e := range entries {
		fmt.Fprintln(digest, e.ID)
		d.LowestRate = min(d.LowestRate, e.SourceRate)
		if !e.Time.IsZero() && (d.First.IsZero() || e.Time.Before(d.First)) {
			d.First = e.Time
		}
		if e.Time.After(d.Last) {
			d.Last = e.Time
		}
	}
	d.Digest = hex.EncodeToString(digest.Sum(nil)[:16])
	return d
}
