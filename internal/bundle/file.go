package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/eegstream/eegstream/internal/atomicfile"
	"github.com/eegstream/eegstream/internal/safetensors"
	"github.com/eegstream/eegstream/model"
	"github.com/eegstream/eegstream/schema"
	"github.com/eegstream/eegstream/stft"
)

const (
	format        = "eegstream-tvrbm"
	formatVersion = "1"
	idDigits      = 16
)

// metadata returns the fields that are stored as JSON, by name.
func (b *Bundle) metadata() map[string]any {
	return map[string]any{
		"sigma": &b.Model.Sigma, "recipe": &b.Recipe, "channels": &b.Channels, "stft": &b.STFT, "training": &b.Training,
	}
}

type parameter struct {
	data  *[]float32
	shape []int
}

// parameters returns the model's tensors, by name.
func parameters(m *model.Model) map[string]parameter {
	all := map[string]parameter{
		"hidden_factor": {&m.HiddenFactor, []int{m.Hidden, m.Factors}},
		"hidden_bias":   {&m.HiddenBias, []int{m.Hidden}},
		"visible_bias":  {&m.VisibleBias, m.Shape},
	}
	for n := range m.Modes {
		all["mode."+strconv.Itoa(n)] = parameter{&m.Modes[n], []int{m.Shape[n], m.Factors}}
	}
	return all
}

// Marshal returns the model file, and sets the ID.
func (b *Bundle) Marshal() ([]byte, error) {
	t, err := b.NewTensoriser()
	if err != nil {
		return nil, err
	}
	f := safetensors.File{
		Tensors:  make(map[string]safetensors.Tensor),
		Metadata: map[string]string{"format": format, "format_version": formatVersion},
	}
	for name, field := range b.metadata() {
		text, err := json.Marshal(field)
		if err != nil {
			return nil, fmt.Errorf("storing the model's %s: %w", name, err)
		}
		f.Metadata[name] = string(text)
	}
	for name, p := range parameters(b.Model) {
		f.Tensors[name] = safetensors.Tensor{Shape: p.shape, Data: *p.data}
	}
	// Stored unfolded, so that they apply as they are to a whole tensor.
	for name, folded := range map[string][]float32{"scale_mean": b.Scaling.Mean(), "scale_std": b.Scaling.Deviation()} {
		full := make([]float32, len(b.Model.VisibleBias))
		t.Unfold(full, folded)
		f.Tensors[name] = safetensors.Tensor{Shape: b.Model.Shape, Data: full}
	}
	b.ID = f.Checksum()[:idDigits]
	return f.Marshal()
}

// Unmarshal parses and checks a model file.
func Unmarshal(data []byte) (*Bundle, error) {
	f, err := safetensors.Unmarshal(data)
	switch {
	case err != nil:
		return nil, err
	case f.Metadata["format"] != format:
		return nil, errors.New("it is not an EEGStream model")
	case f.Metadata["format_version"] != formatVersion:
		return nil, fmt.Errorf("it has format version %q, and this build reads %s; upgrade EEGStream", f.Metadata["format_version"], formatVersion)
	}
	sum, err := f.Verify()
	if err != nil {
		return nil, err
	}
	b := &Bundle{ID: sum[:idDigits], Model: new(model.Model)}
	for name, field := range b.metadata() {
		if err := json.Unmarshal([]byte(f.Metadata[name]), field); err != nil {
			return nil, fmt.Errorf("its %s is unreadable: %w", name, err)
		}
	}
	return b, b.takeTensors(f.Tensors)
}

func (b *Bundle) takeTensors(tensors map[string]safetensors.Tensor) error {
	if err := b.Recipe.Validate(); err != nil {
		return err
	}
	hidden := tensors["hidden_factor"].Shape
	if len(hidden) != 2 || len(b.Channels) > schema.MaxChannels {
		return errors.New("it has no hidden factor, or too many channels")
	}
	t, err := b.NewTensoriser()
	if err != nil {
		return err
	}
	m, sigma := b.Model, b.Model.Sigma
	m.Config = t.ModelConfig()
	m.Hidden, m.Factors, m.Sigma = hidden[0], hidden[1], sigma
	m.Modes = make([][]float32, len(m.Shape))

	var mean, deviation []float32
	wanted := parameters(m)
	wanted["scale_mean"], wanted["scale_std"] = parameter{&mean, m.Shape}, parameter{&deviation, m.Shape}
	for name, p := range wanted {
		if !slices.Equal(tensors[name].Shape, p.shape) {
			return fmt.Errorf("tensor %s has shape %v, not %v", name, tensors[name].Shape, p.shape)
		}
		*p.data = tensors[name].Data
	}
	if b.Scaling, err = stft.NewScaling(fold(t, mean), fold(t, deviation)); err != nil {
		return err
	}
	return m.Validate()
}

// fold undoes Unfold.
func fold(t *Tensoriser, full []float32) []float32 {
	folded, shape, frameOf := make([]float32, t.Len()), t.Shape(), t.FrameOf()
	frames, bins := shape[1], shape[2]
	for row := range len(full) / bins {
		channel, column := row/len(frameOf), row%len(frameOf)
		copy(folded[(channel*frames+frameOf[column])*bins:][:bins], full[row*bins:])
	}
	return folded
}

var idPattern = regexp.MustCompile(`^[0-9a-f]{4,}$`)

// IsID reports whether a name that could be either is an ID, or its beginning,
// rather than a file.
func IsID(name string) bool {
	_, err := os.Stat(name)
	return err != nil && idPattern.MatchString(name)
}

// Load reads a model file.
func Load(path string) (*Bundle, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the model: %w", err)
	}
	b, err := Unmarshal(data)
	if err != nil {
		return nil, fmt.Errorf("model %s: %w", path, err)
	}
	return b, nil
}

// Save writes a model file, and sets the ID.
func (b *Bundle) Save(path string) error {
	data, err := b.Marshal()
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(path, data)
}
