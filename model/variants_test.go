package model

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// annotated gives tensor i the class i mod 2 unless it is a third one, and the
// conditions i mod 2 and, for the first of every four, 2.
type annotated struct{ Tensors }

func (annotated) Label(i int) int {
	if i%3 == 2 {
		return -1
	}
	return i % 2
}

func (annotated) Conditions(i int) []int { return []int{i % 2, 2}[:1+(3-i%4)/3] }

// A state is one value of the hidden and label units, with its prior's logarithm.
type state struct {
	h      []float64
	label  int
	weight float64
}

// states enumerates those of two hidden units. Gaussian ones are integrated on a grid.
func (r *reference) states() []state {
	values, weights := []float64{0, 1}, []float64{0, 0}
	switch r.HiddenUnits {
	case RateCoded:
		values, weights = []float64{0, 1, 2, 3}, []float64{0, math.Log(3), math.Log(3), 0}
	case Gaussian:
		values, weights = nil, nil
		for h := -7.0; h <= 7; h++ {
			values, weights = append(values, h), append(weights, -h*h/2-math.Log(2*math.Pi)/2)
		}
	}
	var all []state
	for y := range max(r.Classes, 1) {
		for a := range values {
			for b := range values {
				all = append(all, state{[]float64{values[a], values[b]}, y, weights[a] + weights[b]})
			}
		}
	}
	return all
}

// exponent is minus the energy of a state, without the terms in X.
func (r *reference) exponent(s state, conditions []int) float64 {
	n, sum := len(r.Shape), s.weight
	for k, h := range s.h {
		sum += h * r.hiddenBias()[k]
		if r.Classes > 0 {
			sum += h * r.params[n+3][s.label*r.Hidden+k]
		}
		for _, c := range conditions[:min(r.Conditions, len(conditions))] {
			sum += h * r.params[n+5][c*r.Hidden+k]
		}
	}
	if r.Classes > 0 {
		sum += r.params[n+4][s.label]
	}
	return sum
}

// joint returns, from the energy alone, ln p(X, y) + ln Z for a class or, if it
// is negative, ln p(X) + ln Z; and E[h] under that.
func (r *reference) joint(x []float64, label int, conditions []int) (float64, []float64) {
	var sum, visible float64
	for pixel, a := range r.visibleBias() {
		visible -= (x[pixel] - a) * (x[pixel] - a) / 2
	}
	logits, mean := r.logits(x), make([]float64, r.Hidden)
	for _, s := range r.states() {
		if label < 0 || r.Classes == 0 || s.label == label {
			exponent := r.exponent(s, conditions)
			for k, h := range s.h {
				exponent += h * (logits[k] - r.hiddenBias()[k])
			}
			sum += math.Exp(exponent)
			for k, h := range s.h {
				mean[k] += h * math.Exp(exponent)
			}
		}
	}
	for k := range mean {
		mean[k] /= sum * float64(max(r.Levels, 1))
	}
	return math.Log(sum) + visible, mean
}

func (r *reference) logPartition(conditions []int) float64 {
	var sum float64
	for _, s := range r.states() {
		exponent := r.exponent(s, conditions)
		for pixel, input := range r.visibleInput(s.h) {
			exponent += (input*input - r.visibleBias()[pixel]*r.visibleBias()[pixel]) / 2
		}
		sum += math.Exp(exponent)
	}
	return math.Log(sum)
}

// objective is what training ascends, exactly, with the inputs divided by deviations.
func (r *reference) objective(data annotated, o Options, logDeviations []float64) (mean float64) {
	n, activations := float64(data.Len()), make([]float64, r.Hidden)
	logs := make([]float64, len(r.visibleBias()))
	for pixel := range logs {
		if logDeviations != nil {
			logs[pixel] = logDeviations[pixel/3*2+min(pixel%3, 1)]
		}
	}
	for i, v := range data.Tensors {
		x, conditions := r.unfold(v), data.Conditions(i)
		for pixel := range x {
			x[pixel] /= math.Exp(logs[pixel])
		}
		labelled, _ := r.joint(x, data.Label(i), conditions)
		marginal, h := r.joint(x, -1, conditions)
		mean += ((1-o.Discriminative)*(labelled-r.logPartition(conditions)) + o.Discriminative*(labelled-marginal)) / n
		for k := range h {
			activations[k] += h[k] / n
		}
	}
	for _, q := range activations {
		mean -= o.SparsityCost * (o.Sparsity - q) * (o.Sparsity - q)
	}
	return mean
}

type variant struct {
	Config
	Options
}

var variants = map[string]variant{
	"sparse":         {Config{}, Options{Sparsity: 0.1, SparsityCost: 2}},
	"gaussian":       {Config{HiddenUnits: Gaussian}, Options{Sparsity: 0.1, SparsityCost: 0.5}},
	"rate":           {Config{HiddenUnits: RateCoded, Levels: 3}, Options{Sparsity: 0.1, SparsityCost: 2}},
	"conditional":    {Config{Conditions: 3}, Options{}},
	"generative":     {Config{Classes: 2}, Options{}},
	"discriminative": {Config{Classes: 2}, Options{Discriminative: 1}},
	"variance":       {Config{}, Options{LearnVariance: true}},
	"persistent":     {Config{Classes: 2}, Options{Persistent: true}},
	"all":            {Config{HiddenUnits: RateCoded, Levels: 3, Classes: 2, Conditions: 3}, Options{Discriminative: 0.4, LearnVariance: true}},
}

func (v variant) model() *Model {
	cfg := v.Config
	cfg.Shape, cfg.Folds, cfg.Factors, cfg.Hidden, cfg.Units, cfg.Sigma = []int{2, 3}, [][]int{nil, {0, 1, 1}}, 2, 2, Gaussian, 2
	return randomModel(cfg, 0.45, 5)
}

func TestVariantsInferWhatEnumerationGives(t *testing.T) {
	for name, v := range variants {
		m := v.model()
		data, e, r := annotated{syntheticData(m, 4, 1)}, NewEvaluator(m), newReference(m)
		posteriors, classes := make([]float32, m.Hidden), make([]float32, m.Classes)
		for i, tensor := range data.Tensors {
			conditions := data.Conditions(i)
			e.SetConditions(conditions[:min(m.Conditions, len(conditions))])
			score := e.Score(posteriors, tensor)
			marginal, h := r.joint(r.unfold(tensor), -1, conditions)
			checkClose(t, name, append(widen(posteriors), -score.FreeEnergy), append(h, marginal), 1e-5)
			e.ClassProbabilities(classes)
			for y, p := range classes {
				joint, _ := r.joint(r.unfold(tensor), y, conditions)
				checkClose(t, name+" class", []float64{float64(p)}, []float64{math.Exp(joint - marginal)}, 1e-5)
			}
		}
	}
}

// Long chains, or short ones that persist, give the gradient of the exact objective.
func TestVariantsFollowTheirObjectivesGradient(t *testing.T) {
	for name, v := range variants {
		const period, chains = 12, 12_000
		m, o := v.model(), v.Options
		o.Optimiser, o.Rate, o.Batch, o.GibbsSteps, o.SampleVisible = Adam, 1, chains, 6, true
		data, r := annotated{syntheticData(m, period, 1)}, newReference(m)
		trainer, runs := must(NewTrainer(m, o)), 1
		if o.Persistent {
			trainer.opts.GibbsSteps, runs = 1, 6
		}
		var logDeviations []float64
		if o.LearnVariance {
			copy(trainer.logDeviations, []float32{0.2, -0.3, 0, 0.2})
			logDeviations = widen(trainer.logDeviations)
			r.params = append(r.params, logDeviations)
		}
		want := r.differentiate(func() float64 { return r.objective(data, o, logDeviations) })

		trainer.prepare(chains)
		for step := range runs {
			trainer.kept.started = step > 0
			random := func(i int) *rand.Rand { return newRandom(7, forChain, step, i) }
			if err := trainer.batch.run(annotated{slices.Repeat(data.Tensors, chains/period)}, sequence(chains), random); err != nil {
				t.Fatal(err)
			}
		}
		var got, exact []float64
		for i, p := range trainer.batch.grad.parameters() {
			got, exact = append(got, widen(p.values)...), append(exact, want[i]...)
		}
		tolerance := 0.015 // of sampling
		if o.Discriminative == 1 {
			tolerance = 1e-4
		}
		checkClose(t, name, got, exact, tolerance)
		if o.LearnVariance { // It is projected so as to keep the mean over pixels, of which a fold has 1 or 2.
			free := want[len(want)-1]
			mean := (free[0] + free[1] + free[2] + free[3]) / 6
			checkClose(t, name+" deviations", widen(trainer.batch.deviations.grad), []float64{free[0] - mean, free[1] - 2*mean, free[2] - mean, free[3] - 2*mean}, 1e-4)
		}
	}
}

func TestVariantsResumeOnAnyThreadsToTheSameBits(t *testing.T) {
	for name, v := range variants {
		m, o := v.model(), v.Options
		o.Optimiser, o.Rate, o.Batch, o.GibbsSteps, o.Threads = Adam, 0.01, 5, 1, 1
		data, straight := annotated{syntheticData(m, 23, 1)}, must(NewTrainer(m, o))
		must(straight.Pass(t.Context(), data, nil))
		o.Threads = 3
		resumed := must(NewTrainer(m, o))
		if err := resumed.UnmarshalBinary(must(straight.MarshalBinary())); err != nil {
			t.Fatal(err)
		}
		must(straight.Pass(t.Context(), data, nil))
		must(resumed.Pass(t.Context(), data, nil))
		if !slices.Equal(must(straight.MarshalBinary()), must(resumed.MarshalBinary())) {
			t.Errorf("%s: the resumed run differs", name)
		}
	}
}

func TestLearntDeviationsFindTheNoisyUnit(t *testing.T) {
	m, o, rng := must(New(Config{Shape: []int{2}, Factors: 1, Hidden: 1, Units: Gaussian, Sigma: 1}, 1)), DefaultOptions(), seeded(1)
	o.LearnVariance = true
	data := make(Tensors, 2000)
	for i := range data {
		data[i] = []float32{float32(2 * rng.NormFloat64()), float32(rng.NormFloat64() / 2)}
	}
	trainer := must(NewTrainer(m, o))
	for range 8 {
		must(trainer.Pass(t.Context(), data, nil))
	}
	checkClose(t, fmt.Sprint(trainer.Deviations()), widen(trainer.Deviations()), []float64{2, 0.5}, 0.1)
}

func TestOnlyChainsThatAlwaysRestartForgetWhereTheyStood(t *testing.T) {
	m := variants["persistent"].model()
	data := annotated{syntheticData(m, 12, 1)}
	for restart, forgets := range map[float64]bool{0: false, 0.5: false, 1: true} {
		var weights [2][]float32
		for state := range weights {
			o := DefaultOptions()
			o.Persistent, o.Restart = true, restart
			trainer := must(NewTrainer(m, o))
			must(trainer.Pass(t.Context(), data, nil))
			fill(trainer.kept.posteriors.Data, float32(state))
			must(trainer.Pass(t.Context(), data, nil))
			weights[state] = trainer.Model().HiddenFactor
		}
		if slices.Equal(weights[0], weights[1]) != forgets {
			t.Errorf("with a chance of %g, the weights are %v", restart, weights)
		}
	}
}
