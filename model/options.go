package model

import "fmt"

const maxBatch = 1 << 16

// Options are the settings of training.
type Options struct {
	Optimiser Optimiser `json:"optimiser"`
	// Rate is the learning rate of the first pass.
	Rate float64 `json:"rate"`
	// MaxStep is the most that the Bounded optimiser moves a factor's element.
	MaxStep float64 `json:"max_step"`
	// WeightDecay is λ in a penalty of ½λ|W|² on each factor matrix.
	WeightDecay float64 `json:"weight_decay"`
	// RateDecay multiplies the rate after each pass; 0 means no decay.
	RateDecay float64 `json:"rate_decay"`
	// Batch is the number of tensors in an update.
	Batch int `json:"batch"`
	// GibbsSteps is the k of CD-k.
	GibbsSteps int `json:"gibbs_steps"`
	// SampleVisible makes the chains draw visible units instead of taking their
	// means. Hidden units are always drawn.
	SampleVisible bool `json:"sample_visible"`
	// Seed fixes the order of the data and every draw.
	Seed uint64 `json:"seed"`
	// Threads changes only the speed; 0 uses all processors.
	Threads int `json:"-"`
}

// DefaultOptions returns CD-1 with mean-field reconstruction, in batches of 50,
// by Adam at a rate of 0.01.
func DefaultOptions() Options {
	return Options{Optimiser: Adam, Rate: 0.01, Batch: 50, GibbsSteps: 1}
}

// PaperOptions returns the settings of the paper's section 5.1. The paper also
// sets Sigma to 1, starts with MatchMoments and makes 100 passes.
func PaperOptions(units Units) Options {
	o := Options{Optimiser: Bounded, Rate: 0.1, MaxStep: 0.01, Batch: 50, GibbsSteps: 1, SampleVisible: true}
	if units == Gaussian {
		o.Rate, o.MaxStep = 0.01, 0.001
	}
	return o
}

func (o Options) validate() error {
	switch {
	case optimisers[o.Optimiser] == nil:
		return fmt.Errorf("unknown optimiser %q; choose %q or %q", o.Optimiser, Adam, Bounded)
	case !finite(o.Rate) || o.Rate <= 0:
		return fmt.Errorf("learning rate is %v; choose a positive number, such as 0.01", o.Rate)
	case !finite(o.MaxStep) || o.MaxStep < 0 || o.MaxStep == 0 && o.Optimiser == Bounded:
		return fmt.Errorf("maximum step is %v; choose a positive number, such as 0.001", o.MaxStep)
	case !finite(o.WeightDecay) || o.WeightDecay < 0:
		return fmt.Errorf("weight decay is %v; choose 0 or more", o.WeightDecay)
	case !finite(o.RateDecay) || o.RateDecay < 0 || o.RateDecay > 1:
		return fmt.Errorf("rate decay is %v; choose a factor up to 1, or 0 for none", o.RateDecay)
	case o.Batch < 1 || o.Batch > maxBatch:
		return fmt.Errorf("batch size is %d; choose 1 to %d", o.Batch, maxBatch)
	case o.GibbsSteps < 1:
		return fmt.Errorf("number of Gibbs steps is %d; choose 1 or more", o.GibbsSteps)
	case o.Threads < 0:
		return fmt.Errorf("number of threads is %d; choose 1 or more, or 0 for all processors", o.Threads)
	}
	return nil
}
