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
	if file, is := to.(*os.File); is && term.IsTerminal(int(file.Fd())) {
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
