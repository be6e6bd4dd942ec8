// Package hook calls the operator's own code: a program, or a webhook.
package hook

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"time"

	"github.com/berth/berth/internal/support/texts"
)

// Limits on what a hook says.
const (
	MaxAnswerBytes = 1 << 20
	MaxOutputBytes = 16 << 10
)

// ErrTimeout is wrapped when a hook ran out of time, and may have done part of its work.
var ErrTimeout = errors.New("the hook ran out of time")

// TimeoutError is the error of a hook that has run for as long as it may.
func TimeoutError(limit time.Duration) error { return fmt.Errorf("%w (%s)", ErrTimeout, limit) }

// Hook is safe for concurrent use.
type Hook struct {
	program string
	webhook *url.URL
	timeout time.Duration
}

// New takes an http or https URL, or the path of a program, which must exist.
// A URL may carry a user and password, and never appears in an error.
func New(target string, timeout time.Duration) (*Hook, error) {
	if !strings.Contains(target, "://") {
		program, err := exec.LookPath(target)
		if err != nil {
			return nil, fmt.Errorf("not a program that can be run (it takes no arguments): %w", err)
		}
		return &Hook{program: program, timeout: timeout}, nil
	}
	address, err := url.Parse(target)
	if err != nil || !texts.IsHTTPURL(target) {
		return nil, errors.New("a webhook must be an http or https URL")
	}
	return &Hook{webhook: address, timeout: timeout}, nil
}

// Timeout is how long a call may last.
func (h *Hook) Timeout() time.Duration { return h.timeout }

// IsWebhook says that the work is done elsewhere, and may outlive the call.
func (h *Hook) IsWebhook() bool { return h.webhook != nil }

// Call is what a hook is told.
type Call struct {
	// Env is added to a program's environment. A webhook gets Input alone.
	Env map[string]string
	// Input is JSON: a program's standard input, or a webhook's body.
	Input []byte
	// WantAnswer keeps a program's standard output, or the body of a webhook's
	// 2xx, apart from Output, and fails the call if it is over MaxAnswerBytes.
	WantAnswer bool
}

// Result is what a hook said, whether or not it succeeded.
type Result struct {
	Answer []byte
	// Output is the last MaxOutputBytes of all else that it wrote, as valid UTF-8.
	Output string
}

// Run succeeds if the program exits with 0, or the webhook answers 2xx. When
// time runs out, ctx ends or Berth dies, a program's whole process group is killed.
func (h *Hook) Run(ctx context.Context, call Call) (Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, h.timeout, TimeoutError(h.timeout))
	defer cancel()
	run := h.runProgram
	if h.webhook != nil {
		run = h.post
	}
	answer, output := &tail{limit: MaxAnswerBytes}, &tail{limit: MaxOutputBytes}
	if !call.WantAnswer {
		answer = output
	}
	err := run(ctx, call, answer, output)
	result := Result{Output: strings.ToValidUTF8(string(output.data), "\uFFFD")}
	switch {
	case err != nil && ctx.Err() != nil:
		err = context.Cause(ctx)
	case call.WantAnswer && answer.cut:
		err = fmt.Errorf("the hook's answer is over %d bytes", MaxAnswerBytes)
	case call.WantAnswer:
		result.Answer = answer.data
	}
	return result, err
}

// tail keeps the end of what is written to it, where a failure's cause usually is.
type tail struct {
	limit int
	data  []byte
	cut   bool
}

func (t *tail) Write(more []byte) (int, error) {
	t.data = append(t.data, more...)
	if extra := len(t.data) - t.limit; extra > 0 {
		t.data, t.cut = t.data[extra:], true
	}
	return len(more), nil
}
