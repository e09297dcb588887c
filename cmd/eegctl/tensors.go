package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"

	"github.com/eegstream/eegstream/internal/bundle"
	"github.com/eegstream/eegstream/internal/fit"
	"github.com/eegstream/eegstream/internal/offline"
	"github.com/eegstream/eegstream/internal/output"
	"github.com/eegstream/eegstream/internal/source"
	"github.com/eegstream/eegstream/schema"
)

type tensorsCommand struct {
	Out   string `help:"A .npy file: epoch × channel × time × frequency, in the order of encode." required:"" placeholder:"FILE"`
	Raw   bool   `help:"Leave the tensors unscaled. By default each pixel is scaled over the inputs." xor:"scaling"`
	Model string `help:"Build and scale the tensors as this model does, before σ." xor:"scaling" placeholder:"FILE"`

	Tensor     fit.TensorSettings `embed:"" group:"Tensors, without --model"`
	Recordings recordings         `embed:""`
}

func (c *tensorsCommand) Run(ctx context.Context, log *slog.Logger) (err error) {
	if !strings.EqualFold(filepath.Ext(c.Out), ".npy") {
		return fmt.Errorf("--out %s: tensors are written as .npy", c.Out)
	}
	var model *bundle.Bundle
	if c.Model != "" {
		if c.Tensor != (fit.TensorSettings{}) {
			return errors.New("--model fixes how tensors are built; leave out the other tensor flags")
		}
		if model, err = bundle.Load(c.Model); err != nil {
			return err
		}
	}
	return c.Recordings.use(ctx, log, model, func(set *source.Set, recipe *schema.Recipe) error {
		job := offline.TensorJob{Set: set, Recipe: recipe, Settings: c.Tensor, Raw: c.Raw, Model: model, Log: log}
		var array *output.Array
		err := job.Run(ctx, func(shape []int, _ *schema.Epoch, tensor []float32) (err error) {
			if array == nil {
				if array, err = output.CreateArray(c.Out, shape); err != nil {
					return err
				}
			}
			return array.Write(tensor)
		})
		if array == nil {
			return err
		}
		if err != nil {
			array.Abort()
			return err
		}
		return array.Close()
	})
}
