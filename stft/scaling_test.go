package stft_test

import (
	"math"
	"slices"
	"testing"

	"github.com/eegstream/eegstream/stft"
)

func TestScaledPixelsHaveZeroMeanAndUnitVariance(t *testing.T) {
	const channels, epochs = 4, 30
	tr := newTransform(t, stft.Default(), channels, 256)
	var m stft.Moments
	var tensors [][]float32
	for e := range epochs {
		epoch := noise(e, channels*256)
		for s := range 256 {
			epoch[s*channels], epoch[s*channels+1] = 0, 37.5 // two constant channels
		}
		tensors = append(tensors, folded(tr, epoch))
		m.Add(tensors[e])
	}
	if m.Count() != epochs {
		t.Errorf("count is %d", m.Count())
	}
	scaling := m.Scaling()
	for _, x := range tensors {
		scaling.Apply(x, x)
	}
	for i := range tr.Len() {
		var mean, square float64
		for _, x := range tensors {
			mean += float64(x[i]) / epochs
			square += float64(x[i]*x[i]) / epochs
		}
		want := 1.0
		if i < 2*tr.Len()/channels {
			want = 0
		}
		if ok := math.Abs(mean) < 1e-5 && math.Abs(square-want) < 1e-5; !ok {
			t.Fatalf("pixel %d has mean %g and variance %g, want 0 and %g", i, mean, square, want)
		}
	}
}

// Sums of squares would lose this variance, even in float64.
func TestMomentsSurviveALargeOffset(t *testing.T) {
	var m stft.Moments
	for i := range 1_000_000 {
		m.Add([]float32{16e6 + float32(i%2*2)})
	}
	if s := m.Scaling(); s.Mean()[0] != 16e6+1 || math.Abs(float64(s.Deviation()[0])-1) > 1e-6 {
		t.Errorf("mean %v, deviation %v", s.Mean(), s.Deviation())
	}
}

func TestRestoredScalingIsIdentical(t *testing.T) {
	var m stft.Moments
	if m.Scaling() != nil {
		t.Error("a scaling from no tensors")
	}
	for seed := range 3 {
		m.Add(noise(seed, 101))
	}
	original := m.Scaling()
	mean := slices.Clone(original.Mean())
	restored, err := stft.NewScaling(mean, original.Deviation())
	if err != nil {
		t.Fatal(err)
	}
	clear(mean)
	got, want := noise(9, 101), noise(9, 101)
	restored.Apply(got, got)
	original.Apply(want, want)
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNewScalingRefusesWhatWouldGiveNaN(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	for _, c := range [][2][]float32{
		{{}, {}}, {{0, 0}, {1}}, {{nan}, {1}}, {{-inf}, {1}},
		{{0}, {0}}, {{0}, {-1}}, {{0}, {nan}}, {{0}, {inf}}, {{0}, {1e-42}},
	} {
		if _, err := stft.NewScaling(c[0], c[1]); err == nil {
			t.Errorf("mean %v with deviation %v is accepted", c[0], c[1])
		}
	}
}

func BenchmarkScaling(b *testing.B) {
	x, y := noise(1, 64*20*64), noise(2, 64*20*64)
	var m stft.Moments
	m.Add(y)
	b.Run("Add", func(b *testing.B) {
		for b.Loop() {
			m.Add(x)
		}
	})
	b.Run("Apply", func(b *testing.B) {
		s := m.Scaling()
		for b.Loop() {
			s.Apply(y, x)
		}
	})
}
