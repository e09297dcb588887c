package source

import (
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/eegstream/eegstream/internal/recording"
)

// Options say how recordings are read. Commands embed them as flags.
type Options struct {
	Subject        string   `help:"Subject of every recording: a pseudonym, never a name." placeholder:"ID"`
	SubjectPattern string   `help:"Regular expression that finds the subject in a recording's name or path: its first group, or else the whole match." placeholder:"REGEXP"`
	Exclude        []string `help:"Channels to leave out, by name or by position, as in #3." placeholder:"CHANNEL"`
	Include        []string `help:"Channels to take for EEG although their labels do not say so." placeholder:"CHANNEL"`
	Unit           string   `help:"Unit of EEG channels whose files state no voltage: V, mV, uV or nV." placeholder:"UNIT"`

	// Needed lists the canonical names that the caller will use, if it knows. A
	// faulty channel that is not listed is then left out instead of failing its
	// recording, and a listed name that two channels share is an error.
	Needed []string `kong:"-"`
	// KeepEmpty keeps recordings that open but have no EEG, such as hypnograms.
	KeepEmpty bool `kong:"-"`
	// Format supplies what some formats do not state.
	Format recording.Options `embed:""`
}

// check returns the compiled subject pattern, which may be nil.
func (o *Options) check() (pattern *regexp.Regexp, err error) {
	if _, ok := recording.Microvolts(o.Unit); !ok && o.Unit != "" {
		return nil, fmt.Errorf("--unit %q is not a voltage; use V, mV, uV or nV", o.Unit)
	}
	if o.SubjectPattern == "" {
		return nil, nil
	}
	if o.Subject != "" {
		return nil, fmt.Errorf("--subject %q and --subject-pattern both set the subject; use one", o.Subject)
	}
	if pattern, err = regexp.Compile(o.SubjectPattern); err != nil {
		return nil, fmt.Errorf("--subject-pattern: %w", err)
	}
	return pattern, nil
}

// setSubject prefers what the user said to what the format's naming says.
func (r *Recording) setSubject(named string) {
	s := r.set
	r.Subject = recording.Text(s.opts.Subject)
	if s.pattern != nil {
		m := s.pattern.FindStringSubmatch(r.Name)
		if m == nil {
			m = s.pattern.FindStringSubmatch(filepath.ToSlash(r.Path))
		}
		if m != nil {
			r.Subject = recording.Text(m[min(1, len(m)-1)])
		}
		if r.Subject == "" {
			r.warn("--subject-pattern matches neither its name nor its path")
		}
	}
	if r.Subject == "" {
		r.Subject = named
	}
	if r.Subject == "" {
		r.Subject, r.SubjectGuessed = r.Name, true
	}
}
