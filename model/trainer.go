package model

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// ErrDiverged is wrapped by the error of a pass in which the model blew up.
var ErrDiverged = errors.New("training diverged")

const divergenceAdvice = "lower the learning rate, raise sigma or scale the data down"

// A Trainer fits a model by contrastive divergence. It is not for concurrent
// use.
type Trainer struct {
	opts          Options
	model         *Model
	optimiser     optimiser
	passes, steps int
	batch         *batch // workspace, made by the first pass
}

// NewTrainer returns a trainer that starts from a copy of m.
func NewTrainer(m *Model, opts Options) (*Trainer, error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	if err := opts.validate(); err != nil {
		return nil, err
	}
	return &Trainer{opts: opts, model: m.Clone(), optimiser: optimisers[opts.Optimiser](m.Config, opts)}, nil
}

// Model returns a copy of the model as trained so far.
func (t *Trainer) Model() *Model { return t.model.Clone() }

// Passes returns the number of passes completed.
func (t *Trainer) Passes() int { return t.passes }

// Pass scans data once, in shuffled order, and updates the model after each
// batch. Then it calls progress, if not nil, with the number of tensors done.
// The report scores each tensor just before the update that it took part in;
// Assess scores a finished model.
//
// A pass that fails, for any reason, leaves the trainer as it was before it.
func (t *Trainer) Pass(ctx context.Context, data Data, progress func(done int)) (Report, error) {
	if data.Len() == 0 {
		return Report{}, errNoData
	}
	state, steps := t.state(), t.steps
	saved := make([][]float32, len(state))
	for i, p := range state {
		saved[i] = slices.Clone(p.values)
	}
	report, err := t.scan(ctx, data, progress)
	if err != nil {
		for i, p := range state {
			copy(p.values, saved[i])
		}
		t.steps, t.batch = steps, nil
		return Report{}, fmt.Errorf("pass %d: %w", t.passes+1, err)
	}
	t.passes++
	return report, nil
}

// state returns every array that training changes.
func (t *Trainer) state() []parameter { return append(t.model.parameters(), t.optimiser.state()...) }

func (t *Trainer) scan(ctx context.Context, data Data, progress func(done int)) (Report, error) {
	order := newRandom(t.opts.Seed, forShuffle, t.passes, 0).Perm(data.Len())
	if size := min(t.opts.Batch, len(order)); t.batch == nil || len(t.batch.terms) < size {
		t.batch = newBatch(newTables(t.model, newPool(t.opts.Threads)), t.opts, size)
	}
	b, sums := t.batch, newTally(t.model.Hidden)
	params, grad := t.model.parameters(), b.grad.parameters()
	random := func(i int) *rand.Rand { return newRandom(t.opts.Seed, forChain, t.steps, i) }
	for indices := range slices.Chunk(order, t.opts.Batch) {
		if err := ctx.Err(); err != nil {
			return Report{}, err
		}
		if err := b.run(data, indices, random); err != nil {
			return Report{}, err
		}
		for i := range indices {
			sums.add(b.scores[i], b.posteriors.Row(i))
		}
		addWeightDecay(grad, params, t.opts.WeightDecay)
		t.steps++
		t.optimiser.ascend(params, grad, t.rate(), t.steps, b.pool)
		b.t.refresh(b.pool)
		if progress != nil {
			progress(sums.count)
		}
	}
	return sums.report(), t.checkHealth()
}

func (t *Trainer) rate() float64 {
	if t.opts.RateDecay == 0 {
		return t.opts.Rate
	}
	return t.opts.Rate * math.Pow(t.opts.RateDecay, float64(t.passes))
}

// checkHealth looks at the outcome of a pass's last update, which no batch has
// seen. A model that is still finite has diverged too if it misses one of the
// last batch's tensors by a thousand times both σ and their largest value.
func (t *Trainer) checkHealth() error {
	for _, p := range t.state() {
		if firstNonFinite(p.values) >= 0 {
			return fmt.Errorf("%w: the %s overflowed; %s", ErrDiverged, p.name, divergenceAdvice)
		}
	}
	b := t.batch
	s := b.evaluators[0].Score(b.hidden.Row(0), b.terms[0].x)
	exceeds := func(x float32) bool { return s.ReconstructionError > 1e6*float64(x)*float64(x) }
	diverged := exceeds(t.model.Sigma)
	for _, term := range b.terms[:b.filled] {
		diverged = diverged && exceeds(slices.Max(term.x)) && exceeds(slices.Min(term.x))
	}
	if diverged || !s.finite() {
		return fmt.Errorf("%w: the reconstruction error reached %.3g; %s", ErrDiverged, s.ReconstructionError, divergenceAdvice)
	}
	return nil
}
