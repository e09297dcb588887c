package model

import (
	"context"
	"errors"
	"math"
	"testing"
)

func TestAssess(t *testing.T) {
	m := randomModel(Config{Shape: []int{3, 4}, Factors: 3, Hidden: 4, Units: Gaussian, Sigma: 2}, 0.5, 1)
	m.HiddenBias[0] = 50       // saturated and dead
	clear(m.HiddenFactor[3:6]) // dead only
	data := syntheticData(m, 300, 1)
	var want Score
	e := NewEvaluator(m)
	for _, v := range data {
		s := e.Score(make([]float32, m.Hidden), v)
		want.ReconstructionError += s.ReconstructionError
		want.FreeEnergy += s.FreeEnergy
	}
	for _, threads := range []int{0, 1, 5} {
		got := must(Assess(t.Context(), m, data, threads))
		if want := (Report{want.ReconstructionError / 300, want.FreeEnergy / 300, 0.25, 0.5}); got != want {
			t.Errorf("%d threads: got %+v, want %+v", threads, got, want)
		}
	}
	if got := must(Assess(t.Context(), m, data[:1], 1)); got.Dead != 0 {
		t.Errorf("one tensor shows %v dead", got.Dead)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Assess(ctx, m, data, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want cancellation", err)
	}
}

func TestCollapsed(t *testing.T) {
	for r, want := range map[Report]bool{{Saturated: 0.3, Dead: 0.1}: false, {Saturated: 0.94}: true, {Dead: 0.6}: true} {
		if r.Collapsed() != want {
			t.Errorf("%+v: want %v", r, want)
		}
	}
}

type unreadable struct{}

func (unreadable) Len() int { return 1 }

func (unreadable) Tensor(int, []float32) ([]float32, error) { return nil, errors.New("disk gone") }

func TestBadDataIsNamed(t *testing.T) {
	nan := float32(math.NaN())
	for _, c := range []struct {
		units Units
		data  Data
		want  string
	}{
		{Gaussian, Tensors{}, "no tensors"},
		{Gaussian, unreadable{}, "reading tensor 0: disk gone"},
		{Gaussian, Tensors{{0, 1}, {0}}, "tensor 1 has 1 values, but the model takes 2"},
		{Gaussian, Tensors{{0, 1}, {0, nan}}, "tensor 1: value 1 is NaN"},
		{Gaussian, Tensors{{float32(math.Inf(-1)), 1}}, "tensor 0: value 0 is -Inf"},
		{Binary, Tensors{{0, 1}, {0, nan}}, "tensor 1: value 1 is NaN"},
		{Binary, Tensors{{0, 255}}, "binary units take 0 to 1"},
	} {
		m := must(New(Config{Shape: []int{2}, Factors: 2, Hidden: 2, Units: c.units, Sigma: 1}, 1))
		before := m.Clone()
		checkError(t, m.MatchMoments(c.data, 1), c.want)
		checkSameBits(t, m, before)
		_, err := Assess(t.Context(), m, c.data, 2)
		checkError(t, err, c.want)
		_, err = must(NewTrainer(m, DefaultOptions())).Pass(t.Context(), c.data, nil)
		checkError(t, err, c.want)
	}
}
