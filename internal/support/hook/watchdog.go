package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// watchdogScript kills a process group when its standard input closes, or after $1 seconds.
// Then it kills its own.
const watchdogScript = `read group || exit
(sleep "$1" && kill -s KILL -- "-$group") </dev/null &
read _
kill -s KILL -- "-$group" 0`

// watchdogDelay lets Berth, if it can, be the one that ends a program at its deadline.
const watchdogDelay = 2 * time.Second

// watchdog is a process that ends a program and all its children when Berth cannot, being
// dead or frozen. It is nil on a system with no shell, where there are no scripts either.
type watchdog struct {
	cmd   *exec.Cmd
	input io.Writer
}

func startWatchdog(ctx context.Context) (*watchdog, error) {
	deadline, _ := ctx.Deadline()
	seconds := strconv.Itoa(int((time.Until(deadline) + watchdogDelay).Seconds()))
	//nolint:noctx // It outlasts ctx.
	cmd := exec.Command("/bin/sh", "-c", watchdogScript, "berth-hook-watchdog", seconds)
	cmd.Env, cmd.SysProcAttr = environment(nil), &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return &watchdog{cmd, input}, err
}

func (w *watchdog) watch(group int) {
	if w != nil {
		fmt.Fprintln(w.input, group)
	}
}

// stop ends the watchdog, and leaves alone any daemon that the program has started.
func (w *watchdog) stop() {
	if w != nil {
		_ = syscall.Kill(-w.cmd.Process.Pid, syscall.SIGKILL)
		_ = w.cmd.Wait() // It was killed.
	}
}
