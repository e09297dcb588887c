package montage

import (
	"fmt"
	"slices"
	"strings"
)

// A Map carries samples from one list of channels to another, by name.
type Map struct {
	from  []int // For each wanted channel, its index among those at hand.
	width int
}

// NewMap returns the map from the canonical names at hand to those wanted. The
// channels at the indices in bad carry no signal.
func NewMap(have, want []string, _ []int32) (*Map, error) {
	m := &Map{width: len(have)}
	var missing []string
	for _, name := range want {
		k := slices.Index(have, name)
		if k < 0 {
			missing = append(missing, name)
		} else if slices.Contains(have[k+1:], name) {
			return nil, fmt.Errorf("two channels are called %q; drop one with --exclude", name)
		}
		m.from = append(m.from, k)
	}
	if missing != nil {
		return nil, fmt.Errorf("%d of the model's %d channels are missing: %s", len(missing), len(want), strings.Join(missing, ", "))
	}
	return m, nil
}

// Interpolates reports whether some channel is estimated from the others.
func (m *Map) Interpolates() bool { return false }

// Apply returns the wanted channels of src; both are sample-major. The result is
// dst, which has room for it, or src itself if nothing changes.
func (m *Map) Apply(dst, src []float32) []float32 {
	if m.width == len(m.from) && slices.IsSorted(m.from) {
		return src
	}
	for i := range len(src) / m.width {
		for c, k := range m.from {
			dst[i*len(m.from)+c] = src[i*m.width+k]
		}
	}
	return dst
}
