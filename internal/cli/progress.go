package cli

import (
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Progress returns a function that shows how far a task has come: as a bar on a
// terminal, and otherwise as a log line every few seconds.
func Progress(w io.Writer, log *slog.Logger, task string) func(done, total int) {
	if f, ok := w.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) {
		var said time.Time
		return func(done, total int) {
			if said.IsZero() || done == total {
				said = time.Now()
			} else if time.Since(said) >= 5*time.Second {
				said = time.Now()
				log.Info(task, "percent", 100*done/total)
			}
		}
	}
	var bar *progressbar.ProgressBar
	return func(done, total int) {
		if bar == nil || bar.IsFinished() {
			bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(w), progressbar.OptionSetDescription(task),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		}
		_ = bar.Set(done) // A bar that cannot be drawn is no reason to stop.
	}
}
