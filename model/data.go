package model

import (
	"errors"
	"fmt"
	"slices"
)

// Data is a set of input tensors, which need not fit in memory.
type Data interface {
	// Len returns the number of tensors.
	Len() int
	// Tensor returns tensor i. It may fill and return buf, which has the
	// model's InputLen, or return memory of its own, which is only read and must
	// not change during the call that was given the Data. It is called
	// concurrently.
	Tensor(i int, buf []float32) ([]float32, error)
}

// Annotated is Data that tells a model's label unit and conditions about each tensor.
type Annotated interface {
	Data
	// Label returns the class of tensor i, or a negative number if it has none.
	Label(i int) int
	// Conditions returns those that hold for tensor i. The result is only read.
	Conditions(i int) []int
}

// Tensors is Data held in memory.
type Tensors [][]float32

// Len implements Data.
func (t Tensors) Len() int { return len(t) }

// Tensor implements Data.
func (t Tensors) Tensor(i int, _ []float32) ([]float32, error) { return t[i], nil }

var errNoData = errors.New("the data holds no tensors; give at least one")

// load returns tensor i, if the model can take it. Callers learn from their
// results whether its values were finite, and only then call checkFinite.
func (t *tables) load(data Data, i int, buf []float32) ([]float32, error) {
	v, err := data.Tensor(i, buf)
	if err != nil {
		return nil, fmt.Errorf("reading tensor %d: %w", i, err)
	}
	if len(v) != t.inputLen {
		return nil, fmt.Errorf("tensor %d has %d values, but the model takes %d (shape %v)", i, len(v), t.inputLen, t.inputShape())
	}
	if err := t.visible.check(v); err != nil {
		return nil, fmt.Errorf("tensor %d: %w", i, err)
	}
	return v, nil
}

// annotations returns what the model can use of tensor i's.
func (t *tables) annotations(data Data, i int) (label int, conditions []int, err error) {
	label = -1
	annotated, ok := data.(Annotated)
	if ok && t.Classes > 0 {
		label = annotated.Label(i)
	}
	if ok && t.Conditions > 0 {
		conditions = annotated.Conditions(i)
	}
	if label >= 0 && label >= t.Classes || slices.ContainsFunc(conditions, func(c int) bool { return c < 0 || c >= t.Conditions }) {
		err = fmt.Errorf("tensor %d has class %d and conditions %v, but the model has %d and %d", i, label, conditions, t.Classes, t.Conditions)
	}
	return label, conditions, err
}

func checkFinite(i int, v []float32) error {
	if j := firstNonFinite(v); j >= 0 {
		return fmt.Errorf("tensor %d: value %d is %v; leave out tensors that are not finite", i, j, v[j])
	}
	return nil
}
