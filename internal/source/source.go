// Package source turns paths into recordings, and recordings into chunks.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/eegstream/eegstream/internal/recording"
	"github.com/eegstream/eegstream/internal/recording/edf"
	"github.com/eegstream/eegstream/internal/recording/uci"
)

// formats are tried in order.
var formats = []recording.Format{
	edf.Format,
	uci.Format,
}

var errNotRecording = errors.New("not a recording")

// A ReadError is the fault of one recording. The others can still be read.
type ReadError struct {
	Path string
	Err  error
}

func (e *ReadError) Error() string { return e.Path + ": " + e.Err.Error() }
func (e *ReadError) Unwrap() error { return e.Err }

// A Set is the recordings under some paths.
type Set struct {
	Recordings []*Recording

	opts    Options
	pattern *regexp.Regexp
	log     *slog.Logger

	mu     sync.Mutex
	broken []*ReadError
}

// Walk visits the recordings that Find finds, as Set.Each does.
func Walk(ctx context.Context, paths []string, opts Options, log *slog.Logger, visit func(*Recording) error) error {
	set, err := Find(ctx, paths, opts, log)
	if err != nil {
		return err
	}
	return errors.Join(set.Each(ctx, visit), set.Close())
}

// Find lists the recordings in files and folders: in the order of paths, and by
// name within a folder. It fails if a file named outright cannot be read, or if
// it finds nothing. In a folder, other files are passed over, and a broken
// recording is logged and left for Set.Err to report.
func Find(ctx context.Context, paths []string, opts Options, log *slog.Logger) (*Set, error) {
	pattern, err := opts.check()
	if err != nil {
		return nil, err
	}
	s := &Set{opts: opts, pattern: pattern, log: cmp.Or(log, slog.New(slog.DiscardHandler))}
	var entries []entry
	for _, p := range paths {
		info, err := os.Stat(p)
		if err != nil {
			return nil, &ReadError{p, errors.Unwrap(err)}
		}
		file, err := recording.OSFile(p)
		if err != nil {
			return nil, err
		}
		entries = list(ctx, entries, entry{file: file, path: p, named: true}, info, nil)
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range entries {
		if e := &entries[i]; e.err == nil && ctx.Err() == nil {
			group.Go(func() error {
				e.recording, e.err = s.identify(e.file, e.path)
				return nil
			})
		}
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	if err := s.admit(entries); err != nil {
		return nil, err
	}
	if len(s.Recordings) == 0 {
		return nil, cmp.Or(s.Err(), fmt.Errorf("found no recordings with EEG in %s; %s", strings.Join(paths, ", "), knownFormats()))
	}
	return s, nil
}

// An entry is a file that may be a recording.
type entry struct {
	file      recording.File
	path      string // As the user would write it.
	named     bool   // The user gave this very path.
	recording *Recording
	err       error
}

// list appends the files at or below e. It follows links, unless to one of the
// folders above.
func list(ctx context.Context, entries []entry, e entry, info fs.FileInfo, above []fs.FileInfo) []entry {
	if !info.IsDir() {
		if !info.Mode().IsRegular() {
			e.err = fmt.Errorf("%w but a pipe or device; save it to a file first", errNotRecording)
		}
		return append(entries, e)
	}
	if ctx.Err() != nil || slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }) {
		return entries
	}
	children, err := fs.ReadDir(e.file.FS, e.file.Path)
	if e.err = err; err != nil {
		return append(entries, e)
	}
	above = append(above, info)
	for _, c := range children {
		if strings.HasPrefix(c.Name(), ".") || c.Name() == "__MACOSX" {
			continue
		}
		child := entry{
			file: recording.File{FS: e.file.FS, Path: path.Join(e.file.Path, c.Name())},
			path: filepath.Join(e.path, c.Name()),
		}
		if info, child.err = fs.Stat(child.file.FS, child.file.Path); child.err != nil {
			entries = append(entries, child)
		} else {
			entries = list(ctx, entries, child, info, above)
		}
	}
	return entries
}

// admit sorts entries into recordings, broken recordings and other files.
func (s *Set) admit(entries []entry) error {
	streams := make(map[string]string)
	for _, e := range entries {
		switch r := e.recording; {
		case errors.Is(e.err, recording.ErrEmpty):
			s.log.Warn("skipped: it "+e.err.Error(), "file", e.path)
		case e.err != nil && e.named:
			return &ReadError{e.path, e.err}
		case errors.Is(e.err, errNotRecording):
			s.log.Debug("passed over: not a recording", "file", e.path)
		case errors.Is(e.err, fs.ErrNotExist) && dangling(e.file):
			s.log.Warn("skipped: it links to a file that is not there", "file", e.path)
		case e.err != nil:
			s.fail(&ReadError{e.path, e.err})
		case streams[r.Stream] != "":
			s.log.Warn("skipped: it is a copy of "+streams[r.Stream], "file", e.path)
		default:
			streams[r.Stream] = r.Path
			s.Recordings = append(s.Recordings, r)
			r.logWarnings()
		}
	}
	return nil
}

// dangling reports whether a listed file leads nowhere, as in a data set whose
// content has not been fetched.
func dangling(f recording.File) bool {
	_, err := fs.Stat(f.FS, f.Path)
	return errors.Is(err, fs.ErrNotExist)
}

func knownFormats() string {
	names := make([]string, len(formats))
	for i, f := range formats {
		names[i] = f.Name
	}
	return "the formats read are " + strings.Join(names, ", ")
}

// Each visits the recordings in order. It goes on after a ReadError, stops at
// any other error, and ends by returning Err.
func (s *Set) Each(ctx context.Context, visit func(*Recording) error) error {
	for _, r := range s.Recordings {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := visit(r)
		if fault, ok := errors.AsType[*ReadError](err); ok {
			s.fail(fault)
		} else if err != nil {
			return err
		}
	}
	return s.Err()
}

// fail records a recording's fault, once however often it is read.
func (s *Set) fail(fault *ReadError) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.broken, func(b *ReadError) bool { return b.Path == fault.Path }) {
		s.broken = append(s.broken, fault)
		s.log.Warn("cannot be read", "file", fault.Path, "error", fault.Err)
	}
}

// Err lists the recordings that have proved broken so far, or is nil.
func (s *Set) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.broken) == 0 {
		return nil
	}
	if len(s.broken) == 1 {
		return s.broken[0]
	}
	errs := make([]error, len(s.broken))
	for i, b := range s.broken {
		errs[i] = b
	}
	return fmt.Errorf("%d recordings could not be read:\n%w", len(errs), errors.Join(errs...))
}

// Close ends the use of the set's recordings.
func (s *Set) Close() error {
	s.Recordings = nil
	return nil
}
