package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/eegstream/eegstream/internal/bus"
	"github.com/eegstream/eegstream/schema"
)

// State is what the models topic says, without the models' bytes.
type State struct {
	Models  map[string]*Stored
	History []*schema.Promotion // Those that counted, oldest first.

	promoted map[string]bool // By key: whether the promotion counted.
	next     int64
}

// Stored describes a model in the topic.
type Stored struct {
	ID     string
	Pushed time.Time
	Parts  int32

	offsets map[int32]int64 // Of each sound part.
}

// Complete reports whether every part is there.
func (m *Stored) Complete() bool { return len(m.offsets) == int(m.Parts) }

func (m *Stored) firstOffset() int64 { return slices.Min(slices.Collect(maps.Values(m.offsets))) }
func (m *Stored) lastOffset() int64  { return slices.Max(slices.Collect(maps.Values(m.offsets))) }

func newState() *State {
	return &State{Models: make(map[string]*Stored), promoted: make(map[string]bool)}
}

// Current returns the ID of the current model, or "".
func (s *State) Current() string {
	if len(s.History) == 0 {
		return ""
	}
	return s.History[len(s.History)-1].Model
}

// Resolve returns the ID of the one stored model that starts with prefix.
func (s *State) Resolve(prefix string) (string, error) {
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Models)), func(id string) bool { return !strings.HasPrefix(id, prefix) })
	switch len(ids) {
	case 0:
		return "", fmt.Errorf("the registry has no model %q; see eegctl models list", prefix)
	case 1:
		return ids[0], nil
	}
	return "", fmt.Errorf("%q could be any of %s", prefix, strings.Join(ids, ", "))
}

// decode returns nil for a record that is not the registry's.
func decode(r bus.Record) *schema.ModelRecord {
	m := new(schema.ModelRecord)
	if proto.Unmarshal(r.Value, m) != nil {
		return nil
	}
	return m
}

// apply passes over what it does not understand, so that one bad record cannot
// take the registry down. Its error is always nil.
func (s *State) apply(r bus.Record) error {
	s.next = r.Offset + 1
	m := decode(r)
	if part := m.GetPart(); part != nil && part.Validate() == nil {
		stored := s.Models[part.Model]
		if stored == nil || stored.Parts != part.Count {
			stored = &Stored{ID: part.Model, Parts: part.Count, offsets: make(map[int32]int64)}
			s.Models[part.Model] = stored
		}
		stored.Pushed, stored.offsets[part.Index] = r.Time, r.Offset
	}
	if p := m.GetPromotion(); p.GetModel() != "" {
		if _, retried := s.promoted[string(r.Key)]; !retried {
			counts := p.Predecessor == s.Current()
			if s.promoted[string(r.Key)] = counts; counts {
				s.History = append(s.History, p)
			}
		}
	}
	return nil
}
