package client

import (
	"context"
	"crypto/rand"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/eegstream/eegstream/schema"
)

// A Device describes a source of continuous EEG.
type Device struct {
	Stream   string
	Subject  string    // A pseudonym, never a name.
	Channels []string  // Such as "Fp1" or "EEG C3-REF".
	Rate     float64   // Samples per second.
	Start    time.Time // When the first sample is taken, if known.
	Tags     map[string]string
}

// A Stream numbers one run of a device's samples, and publishes them. It is not
// safe for concurrent use.
type Stream struct {
	publisher *Publisher
	device    Device
	channels  []*schema.Channel
	segment   string
	next      int64
}

// NewStream starts a new segment, so a restarted device is never taken for a
// repeat of its last run.
func (p *Publisher) NewStream(d Device) *Stream {
	s := &Stream{publisher: p, device: d, segment: rand.Text()[:12]}
	for _, name := range d.Channels {
		s.channels = append(s.channels, &schema.Channel{Name: name})
	}
	return s
}

// Next returns the index of the next sample to be written.
func (s *Stream) Next() int64 { return s.next }

// Write publishes microvolts, every channel of one sample and then the next
// sample, and any events. After an error the stream has not advanced: write the
// same samples again, or Skip them.
func (s *Stream) Write(ctx context.Context, samples []float32, events ...*schema.Event) error {
	c := s.chunk()
	c.Samples, c.Events = schema.PackSamples(nil, samples), events
	if err := s.publisher.Publish(ctx, c); err != nil {
		return err
	}
	s.next += int64(c.Len())
	return nil
}

// Skip declares that n samples were lost. No epoch will span the gap.
func (s *Stream) Skip(n int) { s.next += int64(max(n, 0)) }

// End declares that no sample follows, which releases the last epoch of a stream
// that is being resampled or filtered.
func (s *Stream) End(ctx context.Context) error {
	c := s.chunk()
	c.EndsSegment = true
	return s.publisher.Publish(ctx, c)
}

func (s *Stream) chunk() *schema.Chunk {
	d := s.device
	c := &schema.Chunk{Stream: d.Stream, Segment: s.segment, Subject: d.Subject, Channels: s.channels, Rate: d.Rate, FirstSample: s.next, Tags: d.Tags}
	if !d.Start.IsZero() {
		c.StartTime = timestamppb.New(d.Start)
	}
	return c
}
