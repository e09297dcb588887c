package model_test

import (
	"context"
	"fmt"
	"log"

	"github.com/eegstream/eegstream/model"
)

// Learn two 2×3 patterns, and restore one of them from a damaged copy.
func Example() {
	m, err := model.New(model.Config{Shape: []int{2, 3}, Factors: 4, Hidden: 4, Units: model.Binary, Sigma: 1}, 1)
	if err != nil {
		log.Fatal(err)
	}
	trainer, err := model.NewTrainer(m, model.DefaultOptions())
	if err != nil {
		log.Fatal(err)
	}
	data := model.Tensors{{1, 1, 1, 0, 0, 0}, {0, 0, 0, 1, 1, 1}}
	for range 500 {
		if _, err := trainer.Pass(context.Background(), data, nil); err != nil {
			log.Fatal(err)
		}
	}

	e := model.NewEvaluator(trainer.Model())
	posteriors, restored := make([]float32, 4), make([]float32, 6)
	e.Posteriors(posteriors, []float32{1, 0, 1, 0, 0, 0})
	e.Reconstruct(restored, posteriors)
	fmt.Printf("%.0f\n", restored)
	// Output: [1 1 1 0 0 0]
}

// A folded input gives the posteriors of the full tensor that it stands for.
func ExampleConfig_folds() {
	full, err := model.New(model.Config{Shape: []int{2, 4}, Factors: 3, Hidden: 2, Units: model.Gaussian, Sigma: 0.01}, 1)
	if err != nil {
		log.Fatal(err)
	}
	folded := full.Clone()
	folded.Folds = [][]int{nil, {0, 0, 0, 1}}

	a, b := make([]float32, 2), make([]float32, 2)
	model.NewEvaluator(full).Posteriors(a, []float32{1, 1, 1, 2, 3, 3, 3, 4})
	model.NewEvaluator(folded).Posteriors(b, []float32{1, 2, 3, 4})
	fmt.Printf("%d values: %.3f\n%d values: %.3f\n", full.InputLen(), a, folded.InputLen(), b)
	// Output:
	// 8 values: [0.673 0.349]
	// 4 values: [0.673 0.349]
}
