package openstack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json/v1"
	"github.com/gophercloud/gophercloud/v2"

	"github.com/berth/berth/internal/support/requestid"
	"github.com/berth/berth/internal/support/wait"
)

// StatusError is an answer with a status that the call did not expect.
type StatusError struct {
	Service Service
	Method  string
	Path    string
	Status  int

	body []byte
	// fromService says that the answer has the request id that OpenStack puts on all of its own.
	fromService bool
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s answered %d to %s %s", e.Service, e.Status, e.Method, e.Path)
}

// Body returns the answer, to relay to the caller in whose name the call was
// made. It may repeat the request, so it must not be logged.
func (e *StatusError) Body() []byte { return e.body }

// Status returns the HTTP status behind err, or 0 if the service gave none.
func Status(err error) int {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Status
	}
	return 0
}

// Missing reports whether the service itself says that a thing does not exist. A 404 from
// a proxy that has lost the service is no proof, nor is one for a path that the service lacks.
func Missing(err error) bool {
	answer, ok := errors.AsType[*StatusError](err)
	switch {
	case !ok || answer.Status != http.StatusNotFound:
		return false
	case answer.Service == Nova || answer.Service == Cinder:
		return bytes.Contains(answer.body, []byte("itemNotFound"))
	}
	return answer.fromService
}

// IgnoreMissing returns nil if err is [Missing], and otherwise err.
func IgnoreMissing(err error) error {
	if Missing(err) {
		return nil
	}
	return err
}

// IgnoreNoService returns nil if err is [ErrNoService], and otherwise err.
func IgnoreNoService(err error) error {
	if errors.Is(err, ErrNoService) {
		return nil
	}
	return err
}

// Refused returns the status and message of the service's own refusal. The status is 0 if the outcome is
// unknown: there was no answer, or one from a gateway.
func Refused(err error) (status int, message string) {
	answer, ok := errors.AsType[*StatusError](err)
	if !ok || answer.Status > http.StatusInternalServerError || answer.Status == http.StatusNotFound && !Missing(err) {
		return 0, ""
	}
	return answer.Status, FaultMessage(answer.body)
}

// FaultMessage returns the text of an error of Nova's or Cinder's.
func FaultMessage(body []byte) string {
	var faults map[string]struct{ Message string }
	_ = json.Unmarshal(body, &faults) // Any other shape has no text.
	for _, fault := range faults {
		return fault.Message
	}
	return ""
}

// loginError does not unwrap: Keystone's 401 or 404 to a login must not pass
// for the answer to the call that needed it.
type loginError struct{ cause error }

func (e *loginError) Error() string { return "service account login: " + e.cause.Error() }

const firstBackoff = 100 * time.Millisecond

// retry is gophercloud's hook for a failed attempt: nil tries again, and an
// error replaces gophercloud's own, which would quote the body.
func (s *Session) retry(service Service) gophercloud.RetryFunc {
	return func(ctx context.Context, method, address string, _ *gophercloud.RequestOpts, err error, tries uint) error {
		err = callError(service, method, address, err)
		failures := int(tries) //nolint:gosec // a small count
		if method != http.MethodGet || failures >= s.options.Attempts || !transient(err) {
			return err
		}
		if !wait.Sleep(ctx, wait.Backoff(failures, firstBackoff, maxOutagePause)) {
			return err
		}
		return nil
	}
}

// explainScope adds the likely cause to a refusal of a service account that has no project.
func (s *Session) explainScope(retry gophercloud.RetryFunc) gophercloud.RetryFunc {
	return func(ctx context.Context, method, address string, o *gophercloud.RequestOpts, err error, tries uint) error {
		err = retry(ctx, method, address, o, err, tries)
		current := s.current.Load()
		if Status(err) == http.StatusForbidden && current != nil && current.projectID == "" {
			return fmt.Errorf("%w: %w", err, ErrNoProject)
		}
		return err
	}
}

// callError names the call, and leaves out its query and the bodies.
func callError(service Service, method, address string, err error) error {
	var path string
	if parsed, parseErr := url.Parse(address); parseErr == nil {
		path = parsed.EscapedPath()
	}
	if answer, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err); ok {
		return &StatusError{
			Service: service, Method: method, Path: path, Status: answer.Actual, body: answer.Body,
			fromService: answer.ResponseHeader.Get(requestid.Header) != "",
		}
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Errorf("%s: %s %s: the answer is over %d bytes", service, method, path, tooLarge.Limit)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("%s: %s %s: %w", service, method, path, err)
}

// transient reports whether trying again soon may help. A timeout is not
// retried: the service is struggling, and the caller has waited long enough.
func transient(err error) bool {
	switch Status(err) {
	case http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway,
		http.StatusServiceUnavailable:
		return true
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return !failed.Timeout()
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
