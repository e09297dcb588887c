package fit

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/eegstream/eegstream/internal/bundle"
	"github.com/eegstream/eegstream/internal/epoch"
	"github.com/eegstream/eegstream/schema"
)

// ErrNoEpochs is the error of a training set with nothing in it.
var ErrNoEpochs = errors.New("there are no usable epochs")

// A Form is a recipe and a list of channels, which many epochs share.
type Form struct {
	recipe   *schema.Recipe
	channels []string
	stream   string // One that has it, for messages.
}

// Forms are the distinct forms of a set of epochs.
type Forms []*Form

// Add returns an epoch's form, which it adds if it is new.
func (forms *Forms) Add(e *schema.Epoch) *Form {
	for _, f := range slices.Backward(*forms) {
		if slices.Equal(f.channels, e.Channels) && proto.Equal(f.recipe, e.Recipe) {
			return f
		}
	}
	f := &Form{e.Recipe, e.Channels, e.Origin.Stream}
	*forms = append(*forms, f)
	return f
}

// FormsOf returns the forms of entries, in their order.
func FormsOf(entries []*Entry) (forms Forms) {
	for _, e := range entries {
		if !slices.Contains(forms, e.form) {
			forms = append(forms, e.form)
		}
	}
	return forms
}

// Input returns the unscaled input that suits epochs of some forms: its shape
// follows the data.
func (s TensorSettings) Input(forms Forms) (bundle.Input, error) {
	if len(forms) == 0 {
		return bundle.Input{}, ErrNoEpochs
	}
	first := forms[0]
	in := bundle.Input{Recipe: first.recipe, Channels: first.channels, STFT: s.config()}
	for _, f := range forms {
		if err := epoch.Compare(f.recipe, in.Recipe); err != nil {
			return in, fmt.Errorf("the epochs have mixed recipes: unlike %q, %q has %w", first.stream, f.stream, err)
		}
		lacks, adds := difference(first.channels, f.channels), difference(f.channels, first.channels)
		if len(lacks)+len(adds) > 0 {
			return in, fmt.Errorf("the epochs have mixed montages: compared with %q, %q lacks [%s] and adds [%s]",
				first.stream, f.stream, strings.Join(lacks, " "), strings.Join(adds, " "))
		}
	}
	return in, nil
}

func difference(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(name string) bool { return slices.Contains(b, name) })
}

// Readable returns the entries that an input can read, and says what it left out.
func Readable(entries []*Entry, in bundle.Input, log *slog.Logger) ([]*Entry, error) {
	t, err := in.NewTensoriser()
	if err != nil {
		return nil, err
	}
	var first error
	kept := slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool {
		err := t.Check(e.outline())
		if err != nil && first == nil {
			first = fmt.Errorf("%q at %g s: %w", e.Stream, e.Onset, err)
		}
		return err != nil
	})
	if len(kept) == 0 {
		return nil, errors.Join(ErrNoEpochs, first)
	}
	if first != nil {
		log.Warn("leaving out epochs that do not fit the model", "epochs", len(entries)-len(kept), "first", first)
	}
	return kept, nil
}
