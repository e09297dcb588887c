package model

import (
	"fmt"
	"testing"
)

// eegModel has the default size: 64×64×64, with time folded to 20 frames.
func eegModel() *Model {
	frames := make([]int, 64)
	for t := range frames {
		frames[t] = (2*t + 1) * 20 / 128
	}
	return must(New(Config{Shape: []int{64, 64, 64}, Folds: [][]int{nil, frames, nil}, Factors: 100, Hidden: 200, Units: Gaussian, Sigma: 16}, 1))
}

func BenchmarkEvaluator(b *testing.B) {
	m := eegModel()
	e, v, posteriors := NewEvaluator(m), syntheticData(m, 1, 1)[0], make([]float32, m.Hidden)
	b.Run("Posteriors", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			e.Posteriors(posteriors, v)
		}
	})
	b.Run("Score", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			e.Score(posteriors, v)
		}
	})
}

func BenchmarkPass(b *testing.B) {
	images := must(New(Config{Shape: []int{16, 28, 28}, Factors: 100, Hidden: 500, Units: Binary, Sigma: 1}, 1))
	for _, m := range []*Model{eegModel(), images} {
		data := syntheticData(m, 500, 1)
		for _, threads := range []int{1, 2} {
			b.Run(fmt.Sprintf("%s/threads=%d", m.Units, threads), func(b *testing.B) {
				o := DefaultOptions()
				o.Threads = threads
				trainer := must(NewTrainer(m, o))
				for b.Loop() {
					must(trainer.Pass(b.Context(), data, nil))
				}
				b.ReportMetric(b.Elapsed().Seconds()*1e3/float64(b.N*len(data)), "ms/tensor")
			})
		}
	}
}
