package model

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// reference is the paper's model written plainly: float64, full tensors and an
// explicit weight for every pixel and hidden unit. Its tensors are V/σ.
type reference struct {
	Config
	params [][]float64 // in the order of Model.parameters
}

func newReference(m *Model) *reference {
	r := &reference{Config: m.Config}
	for _, p := range m.parameters() {
		r.params = append(r.params, widen(p.values))
	}
	return r
}

func (r *reference) hiddenBias() []float64  { return r.params[len(r.Shape)+1] }
func (r *reference) visibleBias() []float64 { return r.params[len(r.Shape)+2] }

// factor returns one pixel of w¹_f ∘ … ∘ wᴺ_f.
func (r *reference) factor(pixel, f int) float64 {
	w := 1.0
	for n, d := range slices.Backward(r.Shape) {
		w *= r.params[n][pixel%d*r.Factors+f]
		pixel /= d
	}
	return w
}

func (r *reference) weight(pixel, k int) (w float64) {
	for f := range r.Factors {
		w += r.factor(pixel, f) * r.params[len(r.Shape)][k*r.Factors+f]
	}
	return w
}

// unfold returns the full V/σ for an input tensor.
func (r *reference) unfold(v []float32) []float64 {
	x := make([]float64, len(r.visibleBias()))
	for pixel := range x {
		rest, source, stride := pixel, 0, 1
		for n, d := range slices.Backward(r.Shape) {
			i, length := rest%d, d
			if r.Folds != nil && r.Folds[n] != nil {
				i, length = r.Folds[n][i], slices.Max(r.Folds[n])+1
			}
			rest, source, stride = rest/d, source+i*stride, stride*length
		}
		x[pixel] = float64(v[source]) / float64(r.Sigma)
	}
	return x
}

func (r *reference) logits(x []float64) []float64 {
	logits := slices.Clone(r.hiddenBias())
	for k := range logits {
		for pixel, value := range x {
			logits[k] += value * r.weight(pixel, k)
		}
	}
	return logits
}

func (r *reference) posteriors(x []float64) []float64 { return sigmoids(r.logits(x)) }

func (r *reference) visibleInput(h []float64) []float64 {
	x := slices.Clone(r.visibleBias())
	for pixel := range x {
		for k, state := range h {
			x[pixel] += state * r.weight(pixel, k)
		}
	}
	return x
}

func (r *reference) visibleMean(h []float64) []float64 {
	if r.Units == Binary {
		return sigmoids(r.visibleInput(h))
	}
	return r.visibleInput(h)
}

func (r *reference) freeEnergy(x []float64) (energy float64) {
	for pixel, a := range r.visibleBias() {
		if r.Units == Binary {
			energy -= x[pixel] * a
		} else {
			energy += (x[pixel] - a) * (x[pixel] - a) / 2
		}
	}
	for _, logit := range r.logits(x) {
		energy -= math.Log1p(math.Exp(logit))
	}
	return energy
}

// logLikelihood is exact, up to a constant for Gaussian units: it enumerates
// the hidden states, and sums or integrates the visible ones in closed form.
func (r *reference) logLikelihood(data Tensors) (mean float64) {
	var partition float64
	for bits := range 1 << r.Hidden {
		h, exponent := make([]float64, r.Hidden), 0.0
		for k := range h {
			h[k] = float64(bits >> k & 1)
			exponent += h[k] * r.hiddenBias()[k]
		}
		for pixel, input := range r.visibleInput(h) {
			if a := r.visibleBias()[pixel]; r.Units == Gaussian {
				exponent += (input*input - a*a) / 2
			} else {
				exponent += math.Log1p(math.Exp(input))
			}
		}
		partition += math.Exp(exponent)
	}
	for _, v := range data {
		mean -= r.freeEnergy(r.unfold(v)) / float64(len(data))
	}
	return mean - math.Log(partition)
}

// differentiate returns central differences of objective by every parameter.
func (r *reference) differentiate(objective func() float64) [][]float64 {
	const step = 1e-5
	grad := cloneRows(r.params)
	for i, values := range r.params {
		for j, value := range values {
			values[j] = value + step
			above := objective()
			values[j] = value - step
			grad[i][j] = (above - objective()) / (2 * step)
			values[j] = value
		}
	}
	return grad
}

func sigmoids(x []float64) []float64 {
	for i := range x {
		x[i] = 1 / (1 + math.Exp(-x[i]))
	}
	return x
}

func draw(p []float64, rng *rand.Rand) []float64 {
	states := make([]float64, len(p))
	for i := range p {
		if float64(rng.Float32()) < p[i] {
			states[i] = 1
		}
	}
	return states
}

func widen(x []float32) []float64 {
	wide := make([]float64, len(x))
	for i := range x {
		wide[i] = float64(x[i])
	}
	return wide
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

// randomModel draws every parameter, biases too, from N(0, deviation²).
func randomModel(cfg Config, deviation float64, seed uint64) *Model {
	m, rng := must(New(cfg, seed)), seeded(seed)
	for _, p := range m.parameters() {
		for i := range p.values {
			p.values[i] = float32(deviation * rng.NormFloat64())
		}
	}
	return m
}

// syntheticData returns noisy copies of two random patterns.
func syntheticData(m *Model, n int, seed uint64) Tensors {
	data, rng := make(Tensors, n), seeded(seed+1)
	for i := range data {
		pattern := seeded(seed + 2 + uint64(i%2))
		data[i] = make([]float32, m.InputLen())
		for j := range data[i] {
			x := pattern.NormFloat64() + 0.3*rng.NormFloat64()
			if m.Units == Gaussian {
				data[i][j] = m.Sigma * float32(x)
			} else if x > 0 {
				data[i][j] = 1
			}
		}
	}
	return data
}

// configs generates small models of 1 to 4 modes, any of them folded.
var configs = rapid.Custom(func(t *rapid.T) Config {
	cfg := Config{
		Shape:   rapid.SliceOfN(rapid.IntRange(1, 6), 1, 4).Draw(t, "shape"),
		Factors: rapid.IntRange(1, 19).Draw(t, "factors"),
		Hidden:  rapid.IntRange(1, 11).Draw(t, "hidden"),
		Units:   rapid.SampledFrom([]Units{Gaussian, Binary}).Draw(t, "units"),
		Sigma:   1,
	}
	if cfg.Units == Gaussian {
		cfg.Sigma = rapid.Float32Range(0.25, 16).Draw(t, "sigma")
	}
	cfg.Folds = make([][]int, len(cfg.Shape))
	for n, d := range cfg.Shape {
		if rapid.Bool().Draw(t, "folded") {
			distinct := rapid.IntRange(1, d).Draw(t, "distinct")
			cfg.Folds[n] = rapid.Permutation(sequence(d)).Draw(t, "fold")
			for i := range d {
				cfg.Folds[n][i] %= distinct
			}
		}
	}
	return cfg
})

// checkClose allows an error of tolerance·(1 + the largest wanted magnitude).
func checkClose(t rapid.TB, name string, got, want []float64, tolerance float64) {
	t.Helper()
	limit := tolerance
	for _, v := range want {
		limit = max(limit, tolerance*(1+math.Abs(v)))
	}
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= limit) {
			t.Fatalf("%s[%d] = %g, want %g within %g", name, i, got[i], want[i], limit)
		}
	}
}

func checkSameBits(t *testing.T, got, want *Model) {
	t.Helper()
	for i, p := range got.parameters() {
		same := func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }
		if !slices.EqualFunc(p.values, want.parameters()[i].values, same) {
			t.Fatalf("the %s differs", p.name)
		}
	}
}
