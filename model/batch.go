package model

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"github.com/eegstream/eegstream/internal/kernel"
)

// A phase is one side of the gradient of the log-likelihood: the data's or the
// model's. Each matrix has a row for each tensor of a batch.
type phase struct {
	u       kernel.Matrix // u(X)
	signals kernel.Matrix // the objective's derivative by each hidden unit's input
	gates   [][]float32   // Wʰᵀ·signals
}

func newPhase(c Config, size int) *phase {
	ph := &phase{u: newMatrix(size, c.Factors), signals: newMatrix(size, c.Hidden)}
	for range size {
		ph.gates = append(ph.gates, make([]float32, c.Factors))
	}
	return ph
}

// set gives tensor i the signals of a free energy: its weighted posteriors.
func (ph *phase) set(t *tables, i int, posteriors []float32, weight float32) {
	signals := ph.signals.Row(i)
	copy(signals, posteriors)
	rescale(signals, weight)
	t.gates(ph.gates[i], signals)
}

// addGradient adds the first n tensors' part to the hidden factor and bias.
func (ph *phase) addGradient(grad *Model, n int) {
	kernel.TMulAdd(kernel.Dense(grad.HiddenFactor, grad.Hidden, grad.Factors), rows(ph.signals, 0, n), rows(ph.u, 0, n))
	for i := range n {
		kernel.Axpy(grad.HiddenBias, 1, ph.signals.Row(i))
	}
}

// A batch estimates the gradient of the mean log-likelihood by contrastive
// divergence: that of the chains' mean free energy less the data's.
type batch struct {
	t          *tables
	pool       pool
	gibbsSteps int
	evaluators []*Evaluator // by thread

	filled             int // positions used by the last run
	buffers            [][]float32
	terms              []*term
	posteriors, hidden kernel.Matrix // of the data; the chains' hidden units
	scores             []Score
	errs               []error

	positive, negative *phase
	chains             chains
	sums               *accumulator
	grad               *Model
}

func newBatch(t *tables, o Options, size int) *batch {
	b := &batch{
		t:          t,
		pool:       newPool(o.Threads),
		gibbsSteps: o.GibbsSteps,
		posteriors: newMatrix(size, t.Hidden),
		hidden:     newMatrix(size, t.Hidden),
		scores:     make([]Score, size),
		errs:       make([]error, size),
		positive:   newPhase(t.Config, size),
		negative:   newPhase(t.Config, size),
		chains:     t.visible.newChains(size, o.SampleVisible),
		sums:       newAccumulator(t.input),
		grad:       zeroModel(t.Config),
	}
	for range min(int(b.pool), size) {
		b.evaluators = append(b.evaluators, t.newEvaluator())
	}
	for range size {
		b.buffers = append(b.buffers, make([]float32, t.inputLen))
		b.terms = append(b.terms, newTerm(t.input))
	}
	return b
}

// run sets grad, scores and posteriors from the tensors at indices. Chain i
// draws from random(i).
func (b *batch) run(data Data, indices []int, random func(i int) *rand.Rand) error {
	if err := b.chains.start(); err != nil {
		return err
	}
	n := len(indices)
	b.filled = n
	weight := 1 / float32(n)
	b.pool.each(n, func(thread, i int) {
		e := b.evaluators[thread]
		if b.errs[i] = b.observe(e, i, data, indices[i], weight); b.errs[i] == nil {
			b.runChain(e, i, -weight, random(i))
		}
	})
	if err := cmp.Or(b.errs[:n]...); err != nil {
		return err
	}
	for _, p := range b.grad.parameters() {
		clear(p.values)
	}
	b.positive.addGradient(b.grad, n)
	b.sums.addGradient(b.grad, b.terms[:n], b.pool)
	b.negative.addGradient(b.grad, n)
	b.chains.addGradient(b.grad, b.negative.gates[:n], -weight, b.pool)
	return nil
}

// observe is the positive phase for position i.
func (b *batch) observe(e *Evaluator, i int, data Data, index int, weight float32) error {
	v, err := b.t.load(data, index, b.buffers[i])
	if err != nil {
		return err
	}
	term := b.terms[i]
	term.x = v
	if b.scores[i] = e.score(b.posteriors.Row(i), v, term.z); !b.scores[i].finite() {
		return cmp.Or(checkFinite(index, v), fmt.Errorf("%w: the score of tensor %d overflowed; %s", ErrDiverged, index, divergenceAdvice))
	}
	copy(b.positive.u.Row(i), e.u)
	b.positive.set(b.t, i, b.posteriors.Row(i), weight)
	// The term's tensor is V, so its coefficients carry the 1/σ.
	rescale(b.positive.gates[i], 1/b.t.Sigma)
	term.setGate(b.t.input, b.positive.gates[i], weight/b.t.Sigma)
	return nil
}

// runChain is the negative phase for position i.
func (b *batch) runChain(e *Evaluator, i int, weight float32, rng *rand.Rand) {
	h, u := b.hidden.Row(i), b.negative.u.Row(i)
	copy(h, b.posteriors.Row(i))
	for range b.gibbsSteps {
		bernoulli(h, h, rng)
		b.t.gates(e.g, h)
		b.chains.step(i, u, e.g, rng)
		b.t.hiddenMean(h, u)
	}
	b.negative.set(b.t, i, h, weight)
}
