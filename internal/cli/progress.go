package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// showProgress reports on long work until stop is called: a terminal gets one
// line that is rewritten, and anything else a line now and then.
func showProgress(to io.Writer, status func() string) (stop func()) {
	interval, format, erase := 10*time.Second, "%s\n", ""
	if _, isTerminal := terminalOf(to); isTerminal {
		interval, format, erase = 250*time.Millisecond, "\r%s\x1b[K", "\r\x1b[K"
	}
	done := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		for {
			select {
			case <-time.After(interval):
				fmt.Fprintf(to, format, status())
			case <-done:
				fmt.Fprint(to, erase)
				return
			}
		}
	})
	return func() {
		close(done)
		showing.Wait()
	}
}

// terminalOf returns the file descriptor of a writer that is a terminal.
func terminalOf(w io.Writer) (fd int, isTerminal bool) {
	if file, is := w.(*os.File); is {
		return int(file.Fd()), term.IsTerminal(int(file.Fd()))
	}
	return 0, false
}
