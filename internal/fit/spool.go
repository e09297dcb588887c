// Package fit trains a bundle on epochs, within a bound on memory.
package fit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/eegstream/eegstream/schema"
)

// An Entry describes one spooled epoch.
type Entry struct {
	ID, Stream, Subject string
	Onset, SourceRate   float64
	Time                time.Time // Zero if unknown.

	form         *Form
	bad          []int32
	offset, size int64
}

// outline returns the epoch without its samples.
func (e *Entry) outline() *schema.Epoch {
	return &schema.Epoch{Recipe: e.form.recipe, Channels: e.form.channels, BadChannels: e.bad}
}

// A Spool keeps epochs in a temporary file, which takes a fifth of the room that
// their folded tensors would. Reading is safe for concurrent use; adding is not.
type Spool struct {
	skip    []string
	file    *os.File
	size    int64
	buffer  []byte
	entries map[string]*Entry
	forms   Forms

	repeats, unusable int
	flagged           map[string]int
}

// NewSpool returns a spool in dir, or in the system's temporary folder. It leaves
// out epochs that have any of the quality flags in skip.
func NewSpool(dir string, skip []string) (*Spool, error) {
	file, err := os.CreateTemp(dir, "eegstream-spool-")
	if err != nil {
		return nil, fmt.Errorf("making the spool: %w; set --spool-dir", err)
	}
	// Where an open file can be removed, even a kill then leaves no EEG behind.
	_ = os.Remove(file.Name())
	return &Spool{skip: skip, file: file, entries: make(map[string]*Entry), flagged: make(map[string]int)}, nil
}

// Close deletes the spool.
func (s *Spool) Close() error {
	err := s.file.Close()
	if removal := os.Remove(s.file.Name()); !errors.Is(removal, os.ErrNotExist) {
		err = errors.Join(err, removal)
	}
	return err
}

// Add stores a valid epoch, unless it is a repeat or unusable.
func (s *Spool) Add(e *schema.Epoch) error {
	if _, seen := s.entries[e.Id]; seen {
		s.repeats++
		return nil
	}
	s.entries[e.Id] = nil
	k := slices.IndexFunc(e.Quality, func(flag string) bool { return flag == schema.NonFinite || slices.Contains(s.skip, flag) })
	if k >= 0 || len(e.BadChannels) == len(e.Channels) {
		s.unusable++
		if k >= 0 {
			s.flagged[e.Quality[k]]++
		} else {
			s.flagged[schema.Flat]++
		}
		return nil
	}
	var err error
	if s.buffer, err = (proto.MarshalOptions{}).MarshalAppend(s.buffer[:0], e); err == nil {
		_, err = s.file.WriteAt(s.buffer, s.size)
	}
	if err != nil {
		return fmt.Errorf("spooling epochs: %w; set --spool-dir to a disk with room", err)
	}
	o := e.Origin
	entry := &Entry{
		ID: e.Id, Stream: o.Stream, Subject: cmp.Or(o.Subject, o.Stream), Onset: o.Onset, SourceRate: o.SourceRate,
		form: s.forms.Add(e), bad: e.BadChannels, offset: s.size, size: int64(len(s.buffer)),
	}
	if o.Time != nil {
		entry.Time = o.Time.AsTime()
	}
	s.entries[e.Id] = entry
	s.size += entry.size
	return nil
}

// Entries returns the usable epochs, in an order that does not depend on the
// order in which they were added.
func (s *Spool) Entries() []*Entry {
	entries := slices.DeleteFunc(slices.Collect(maps.Values(s.entries)), func(e *Entry) bool { return e == nil })
	slices.SortFunc(entries, func(a, b *Entry) int {
		return cmp.Or(cmp.Compare(a.Stream, b.Stream), cmp.Compare(a.Onset, b.Onset), cmp.Compare(a.ID, b.ID))
	})
	return entries
}

// Read returns a spooled epoch. It uses *buffer, which it grows as needed.
func (s *Spool) Read(entry *Entry, buffer *[]byte) (*schema.Epoch, error) {
	*buffer = slices.Grow((*buffer)[:0], int(entry.size))[:entry.size]
	if _, err := s.file.ReadAt(*buffer, entry.offset); err != nil {
		return nil, fmt.Errorf("reading the spool: %w", err)
	}
	e := new(schema.Epoch)
	return e, proto.Unmarshal(*buffer, e)
}

// Summary says how many epochs are usable, and why the rest are not.
func (s *Spool) Summary() string {
	summary := fmt.Sprintf("%d usable epochs", len(s.entries)-s.unusable)
	if s.unusable > 0 {
		var reasons []string
		for _, flag := range slices.Sorted(maps.Keys(s.flagged)) {
			reasons = append(reasons, fmt.Sprintf("%d %s", s.flagged[flag], flag))
		}
		summary += fmt.Sprintf("; %d left out as unusable (%s; see --skip-flags)", s.unusable, strings.Join(reasons, ", "))
	}
	if s.repeats > 0 {
		summary += fmt.Sprintf("; %d repeats dropped", s.repeats)
	}
	return summary
}
