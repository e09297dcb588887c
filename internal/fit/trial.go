package fit

import (
	"context"
	"math"
	"slices"

	"github.com/eegstream/eegstream/internal/bundle"
	"github.com/eegstream/eegstream/internal/epoch"
	"github.com/eegstream/eegstream/model"
)

// maxTrialEpochs is enough to tell two models apart.
const maxTrialEpochs = 2000

// Try scores a model on epochs that it can read, beside a rival, which may be nil.
// A rival that reads other tensors cannot be compared, and is left out.
func Try(ctx context.Context, spool *Spool, entries []*Entry, b, rival *bundle.Bundle, threads int) (*bundle.Trial, error) {
	spread := make([]*Entry, min(len(entries), maxTrialEpochs))
	for i := range spread {
		spread[i] = entries[i*len(entries)/len(spread)]
	}
	data, err := NewTensors(spool, spread, b.Input, 0)
	if err != nil {
		return nil, err
	}
	trial := &bundle.Trial{Epochs: len(spread)}
	if trial.Scores, err = model.Assess(ctx, b.Model, data, threads); err != nil {
		return nil, err
	}
	if rival == nil || rival.STFT != b.STFT || !slices.Equal(rival.Channels, b.Channels) || epoch.Compare(rival.Recipe, b.Recipe) != nil {
		return trial, nil //nolint:nilerr // Another recipe is no fault.
	}
	return trial, compare(ctx, trial, data, b, rival)
}

func compare(ctx context.Context, trial *bundle.Trial, data *Tensors, b, rival *bundle.Bundle) error {
	rivalData, err := NewTensors(data.spool, data.entries, rival.Input, 0)
	if err != nil {
		return err
	}
	ours, theirs := model.NewEvaluator(b.Model), model.NewEvaluator(rival.Model)
	p, q := make([]float32, b.Model.Hidden), make([]float32, rival.Model.Hidden)
	buf, rivalBuf := make([]float32, b.Model.InputLen()), make([]float32, b.Model.InputLen())
	sameScale := slices.Equal(b.Scaling.Deviation(), rival.Scaling.Deviation())
	rescaled := newRescaler(b, rival)
	moved, n := make([]float64, len(p)), float64(data.Len())
	for i := 0; i < data.Len() && ctx.Err() == nil; i++ {
		v, err := data.Tensor(i, buf)
		if err != nil {
			return err
		}
		w, err := rivalData.Tensor(i, rivalBuf)
		if err != nil {
			return err
		}
		ourError := ours.Score(p, v).ReconstructionError
		if !sameScale {
			ourError = rescaled.reconstructionError(ours, p, v)
		}
		trial.Error += ourError / n
		trial.RivalError += theirs.Score(q, w).ReconstructionError / n
		for k := 0; k < len(p) && len(p) == len(q); k++ {
			moved[k] += float64((p[k]-q[k])*(p[k]-q[k])) / n
		}
	}
	trial.Rival, trial.Movement = rival.ID, 1 // As far as a posterior can move, if units do not pair up.
	if len(p) == len(q) {
		var sum float64
		for _, square := range moved {
			trial.UnitMovement, sum = append(trial.UnitMovement, float32(math.Sqrt(square))), sum+square
		}
		trial.Movement = math.Sqrt(sum / float64(len(moved)))
	}
	return context.Cause(ctx)
}

// A rescaler measures one model's reconstruction error in another's deviations.
type rescaler struct {
	frameOf        []int
	frames, bins   int
	ratio          []float32 // Folded.
	reconstruction []float32
}

func newRescaler(b, rival *bundle.Bundle) *rescaler {
	m := b.Model
	r := &rescaler{frameOf: m.Folds[1], frames: m.InputLen() / m.Shape[0] / m.Shape[2], bins: m.Shape[2], reconstruction: make([]float32, len(m.VisibleBias))}
	for i, deviation := range b.Scaling.Deviation() {
		r.ratio = append(r.ratio, deviation/rival.Scaling.Deviation()[i])
	}
	return r
}

func (r *rescaler) reconstructionError(e *model.Evaluator, posteriors, v []float32) (sum float64) {
	e.Reconstruct(r.reconstruction, posteriors)
	for row := range len(r.reconstruction) / r.bins {
		folded := (row/len(r.frameOf)*r.frames + r.frameOf[row%len(r.frameOf)]) * r.bins
		for k, estimate := range r.reconstruction[row*r.bins:][:r.bins] {
			d := float64((v[folded+k] - estimate) * r.ratio[folded+k])
			sum += d * d
		}
	}
	return sum / float64(len(r.reconstruction))
}
