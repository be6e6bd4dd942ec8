package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// inherited is all that a program gets of Berth's environment, which may hold
// passwords and tokens under any name.
var inherited = []string{"PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR"}

// pipeGrace is how long a daemon that the program started may hold its output open.
const pipeGrace = 2 * time.Second

func (h *Hook) runProgram(ctx context.Context, call Call, answer, output io.Writer) error {
	cmd := exec.CommandContext(ctx, h.program)
	cmd.Env = environment(call.Env)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(call.Input), answer, output
	cmd.SysProcAttr, cmd.WaitDelay = processAttributes(), pipeGrace
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	guard, err := startWatchdog(ctx)
	if err != nil {
		return fmt.Errorf("the hook's watchdog did not start: %w", err)
	}
	defer guard.stop()

	// Linux ties the signal for a parent's death to the thread that forked.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err = cmd.Start(); err == nil {
		guard.watch(cmd.Process.Pid)
		err = cmd.Wait()
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("the hook failed: %w", err)
	}
	return nil
}

func environment(added map[string]string) []string {
	env := []string{} // Nil would pass on everything.
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range added {
		env = append(env, name+"="+value)
	}
	return env
}
