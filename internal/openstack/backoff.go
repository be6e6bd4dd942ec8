package openstack

import (
	"net/http"
	"time"

	"github.com/berth/berth/internal/support/wait"
)

// The longest pauses between failed logins. Keystone may lock an account whose
// password it has refused too often, so those are tried less.
const (
	maxOutagePause  = 5 * time.Second
	maxRefusalPause = time.Minute
)

// loginBackoff repeats the error of a failed login for a while, so that
// a busy Berth does not try to log in for each request.
type loginBackoff struct {
	err      error
	failures int
	until    time.Time
}

// waiting returns the last failure while it is too early to try again.
func (b *loginBackoff) waiting(now time.Time) error {
	if now.Before(b.until) {
		return b.err
	}
	return nil
}

func (b *loginBackoff) failed(now time.Time, cause error) error {
	limit := maxOutagePause
	if Status(cause) == http.StatusUnauthorized {
		limit = maxRefusalPause
	}
	b.failures++
	b.err, b.until = &loginError{cause}, now.Add(wait.Backoff(b.failures, firstBackoff, limit))
	return b.err
}
