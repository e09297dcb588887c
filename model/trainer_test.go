package model

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"testing"
)

func train(t *testing.T, trainer *Trainer, data Data, passes int) (last Report) {
	t.Helper()
	for range passes {
		var err error
		if last, err = trainer.Pass(t.Context(), data, nil); err != nil {
			t.Fatal(err)
		}
	}
	return last
}

// eachRecipe runs test for every type of unit with every optimiser.
func eachRecipe(t *testing.T, test func(t *testing.T, units Units, o Options)) {
	for _, units := range []Units{Gaussian, Binary} {
		for _, o := range []Options{DefaultOptions(), PaperOptions(units)} {
			o.Batch = 8
			t.Run(fmt.Sprint(units, "/", o.Optimiser), func(t *testing.T) { test(t, units, o) })
		}
	}
}

func TestTrainingRaisesTheExactLikelihood(t *testing.T) {
	eachRecipe(t, func(t *testing.T, units Units, o Options) {
		// Zero is a saddle point, and a tiny model at New's scale starts too near it.
		m := randomModel(Config{Shape: []int{3, 4}, Factors: 4, Hidden: 3, Units: units, Sigma: 1}, 0.5, 1)
		data := syntheticData(m, 64, 1)
		// To beat independent pixels, the factors must learn something.
		independent := zeroModel(m.Config)
		if err := independent.MatchMoments(data, 1); err != nil {
			t.Fatal(err)
		}
		trainer := must(NewTrainer(m, o))
		train(t, trainer, data, 300)
		before, after := newReference(m).logLikelihood(data), newReference(trainer.Model()).logLikelihood(data)
		baseline := newReference(independent).logLikelihood(data)
		t.Logf("log-likelihood %.3f to %.3f; independent pixels %.3f", before, after, baseline)
		if !(after > max(before, baseline)+1) {
			t.Error("want a gain of over 1 nat on both")
		}
	})
}

// buffered copies tensors, as data on disk does.
type buffered struct{ Tensors }

func (b buffered) Tensor(i int, buf []float32) ([]float32, error) {
	copy(buf, b.Tensors[i])
	return buf, nil
}

func TestOnlyTheSeedDecidesTheBits(t *testing.T) {
	eachRecipe(t, func(t *testing.T, units Units, o Options) {
		m := must(New(blockedConfig(units), 1))
		data := syntheticData(m, 19, 1)
		o.Threads, o.GibbsSteps = 1, 2
		want := must(NewTrainer(m, o))
		report := train(t, want, data, 2)
		for _, o.Threads = range []int{1, 2, 5} {
			got := must(NewTrainer(m, o))
			if r := train(t, got, buffered{data}, 2); r != report {
				t.Errorf("%d threads: report %+v, want %+v", o.Threads, r, report)
			}
			checkSameBits(t, got.Model(), want.Model())
		}
		o.Seed++
		if train(t, must(NewTrainer(m, o)), data, 2) == report {
			t.Error("the seed has no effect")
		}
	})
}

func TestResumeGivesTheSameBits(t *testing.T) {
	eachRecipe(t, func(t *testing.T, units Units, o Options) {
		o.RateDecay, o.WeightDecay, o.Seed = 0.9, 0.01, math.MaxUint64
		m := must(New(blockedConfig(units), 1))
		data, want := syntheticData(m, 11, 1), must(NewTrainer(m, o))
		train(t, want, data, 2)
		checkpoint := must(want.MarshalBinary())
		train(t, want, data, 2)
		o.Threads = 3
		for _, got := range []*Trainer{{}, must(NewTrainer(m, o))} {
			if err := got.UnmarshalBinary(checkpoint); err != nil {
				t.Fatal(err)
			}
			train(t, got, data, 4-got.Passes())
			checkSameBits(t, got.Model(), want.Model())
		}
	})
}

func TestBadCheckpointsAreRefused(t *testing.T) {
	m := must(New(Config{Shape: []int{2}, Factors: 2, Hidden: 2, Units: Gaussian, Sigma: 1}, 1))
	good := must(must(NewTrainer(m, DefaultOptions())).MarshalBinary())
	for i := range good {
		flipped := slices.Clone(good)
		flipped[i] ^= 1
		if new(Trainer).UnmarshalBinary(good[:i]) == nil || new(Trainer).UnmarshalBinary(flipped) == nil {
			t.Fatalf("accepted a checkpoint cut or changed at byte %d", i)
		}
	}
	edited := func(from, to string) []byte {
		body := bytes.Replace(good[:len(good)-crc32.Size], []byte(from), []byte(to), 1)
		return binary.LittleEndian.AppendUint32(body, crc32.ChecksumIEEE(body))
	}
	checkError(t, new(Trainer).UnmarshalBinary(edited("ckp\x01", "ckp\x02")), "version 2")
	checkError(t, new(Trainer).UnmarshalBinary(edited("[2]", "[1]")), "disagree")
	checkError(t, new(Trainer).UnmarshalBinary(edited("[2]", "[3]")), "disagree")
	checkError(t, must(NewTrainer(m, PaperOptions(Gaussian))).UnmarshalBinary(good), "restore those options")
	m.Sigma = 2
	checkError(t, must(NewTrainer(m, DefaultOptions())).UnmarshalBinary(good), "restore those settings")
}

func TestDivergenceIsAnErrorAndChangesNothing(t *testing.T) {
	for _, c := range []struct {
		units   Units
		rate    float64
		tensors int
	}{{Gaussian, 1e5, 8}, {Gaussian, 1e6, 40}, {Gaussian, 1e30, 8}, {Gaussian, 1e300, 8}, {Binary, 1e30, 8}, {Binary, 1e30, 40}} {
		for _, o := range []Options{DefaultOptions(), PaperOptions(c.units)} {
			o.Rate, o.MaxStep, o.Batch = c.rate, c.rate, 8
			m := must(New(blockedConfig(c.units), 1))
			trainer := must(NewTrainer(m, o))
			before := must(trainer.MarshalBinary())
			if _, err := trainer.Pass(t.Context(), syntheticData(m, c.tensors, 1), nil); !errors.Is(err, ErrDiverged) {
				t.Errorf("%+v, %s: got %v, want ErrDiverged", c, o.Optimiser, err)
			}
			if !bytes.Equal(must(trainer.MarshalBinary()), before) {
				t.Errorf("%+v, %s: the trainer changed", c, o.Optimiser)
			}
		}
	}
}

func TestACancelledPassCanBeRepeated(t *testing.T) {
	m, o := must(New(blockedConfig(Gaussian), 1)), DefaultOptions()
	o.Batch = 4
	data, got, want := syntheticData(m, 10, 1), must(NewTrainer(m, o)), must(NewTrainer(m, o))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := got.Pass(ctx, data, func(int) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want cancellation", err)
	}
	var done []int
	must(got.Pass(t.Context(), data, func(n int) { done = append(done, n) }))
	if !slices.Equal(done, []int{4, 8, 10}) || got.Passes() != 1 {
		t.Errorf("progress %v after %d passes, want [4 8 10] after 1", done, got.Passes())
	}
	train(t, want, data, 1)
	checkSameBits(t, got.Model(), want.Model())
}

func TestAdamFollowsItsDefinition(t *testing.T) {
	cfg := Config{Shape: []int{3, 4}, Factors: 5, Hidden: 2, Units: Gaussian, Sigma: 1}
	m, opt := randomModel(cfg, 1, 1), optimisers[Adam](zeroModel(cfg).parameters(), Options{})
	want, first, second := newReference(m).params, newReference(zeroModel(cfg)).params, newReference(zeroModel(cfg)).params
	for step := 1; step <= 5; step++ {
		grad := randomModel(cfg, 1, uint64(step)).parameters()
		opt.ascend(m.parameters(), grad, 0.1, step, 1)
		for i, p := range m.parameters() {
			for j, g := range widen(grad[i].values) {
				first[i][j] = 0.9*first[i][j] + 0.1*g
				second[i][j] = 0.999*second[i][j] + 0.001*g*g
				mean, square := first[i][j]/(1-math.Pow(0.9, float64(step))), second[i][j]/(1-math.Pow(0.999, float64(step)))
				want[i][j] += 0.1 * mean / (math.Sqrt(square) + 1e-8)
			}
			checkClose(t, p.name, widen(p.values), want[i], 1e-5)
		}
	}
}

func TestBoundedStepLimitsOnlyLargeFactorSteps(t *testing.T) {
	params := []parameter{{"large", []float32{0, 0}, true}, {"small", []float32{0, 0}, true}, {"bias", []float32{0, 0}, false}}
	grad := []parameter{{values: []float32{2, -4}}, {values: []float32{0.02, -0.04}}, {values: []float32{2, -4}}}
	bounded{maxStep: 0.01}.ascend(params, grad, 0.1, 1, 1)
	for i, want := range [][]float64{{0.005, -0.01}, {0.002, -0.004}, {0.2, -0.4}} {
		checkClose(t, params[i].name, widen(params[i].values), want, 1e-7)
	}
}

// Zero data and a zero mode give the hidden factor no gradient but its decay.
func TestWeightAndRateDecay(t *testing.T) {
	m := must(New(Config{Shape: []int{2}, Factors: 1, Hidden: 1, Units: Gaussian, Sigma: 1}, 1))
	clear(m.Modes[0])
	m.HiddenFactor[0], m.HiddenBias[0] = 1, 1
	trainer := must(NewTrainer(m, Options{Optimiser: Bounded, Rate: 0.2, MaxStep: 1, WeightDecay: 1, RateDecay: 0.5, Batch: 1, GibbsSteps: 1}))
	train(t, trainer, Tensors{{0, 0}}, 2)
	m = trainer.Model()
	checkClose(t, "factor and bias", widen(append(m.HiddenFactor, m.HiddenBias...)), []float64{0.8 * 0.9, 1}, 1e-6)
}

func TestBadOptionsAreNamed(t *testing.T) {
	m := must(New(blockedConfig(Gaussian), 1))
	for want, spoil := range map[string]func(*Options){
		`optimiser "sgd"`:      func(o *Options) { o.Optimiser = "sgd" },
		"learning rate is NaN": func(o *Options) { o.Rate = math.NaN() },
		"maximum step is 0":    func(o *Options) { o.Optimiser = Bounded },
		"weight decay is -1":   func(o *Options) { o.WeightDecay = -1 },
		"rate decay is 2":      func(o *Options) { o.RateDecay = 2 },
		"batch size is 0":      func(o *Options) { o.Batch = 0 },
		"Gibbs steps is 0":     func(o *Options) { o.GibbsSteps = 0 },
		"threads is -1":        func(o *Options) { o.Threads = -1 },
	} {
		o := DefaultOptions()
		spoil(&o)
		_, err := NewTrainer(m, o)
		checkError(t, err, want)
	}
}
