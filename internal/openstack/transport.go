package openstack

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/berth/berth/internal/support/requestid"
)

const (
	authTokenHeader    = "X-Auth-Token"    //nolint:gosec // a header's name
	subjectTokenHeader = "X-Subject-Token" //nolint:gosec // a header's name
)

// Outcome classes one attempt at a call, for metrics.
type Outcome string

// The outcomes.
const (
	OutcomeOK          Outcome = "ok"
	OutcomeClientError Outcome = "client_error"
	OutcomeServerError Outcome = "server_error"
	OutcomeNoAnswer    Outcome = "no_answer"
)

func newTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 32,
		// Under Apache's 5 s, so that a POST does not meet a closing connection.
		IdleConnTimeout: 4 * time.Second,
	}
}

// Transport reaches a service with the cloud's TLS settings, passes on the
// context's request id, bounds the answer's size and reports the call. It adds
// no token and no retry, and leaves the deadline to the request's context.
func (s *Session) Transport(service Service) http.RoundTripper {
	return &reportingTransport{session: s, service: service}
}

type reportingTransport struct {
	session *Session
	service Service
}

func (t *reportingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if id := requestid.RequestID(req.Context()); id != "" {
		req = req.Clone(req.Context())
		req.Header.Set(requestid.Header, id)
	}
	start := time.Now()
	resp, err := t.session.transport.RoundTrip(req)
	if report := t.session.options.OnCall; report != nil {
		report(t.service, outcomeOf(resp), time.Since(start))
	}
	if err != nil {
		return nil, err
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, t.session.options.MaxResponseBytes)
	return resp, nil
}

func outcomeOf(resp *http.Response) Outcome {
	switch {
	case resp == nil:
		return OutcomeNoAnswer
	case resp.StatusCode >= http.StatusInternalServerError:
		return OutcomeServerError
	case resp.StatusCode >= http.StatusBadRequest:
		return OutcomeClientError
	}
	return OutcomeOK
}

// serviceAuth adds the service account's token, and renews it once if refused.
type serviceAuth struct {
	session *Session
	next    http.RoundTripper
}

func (a *serviceAuth) RoundTrip(req *http.Request) (*http.Response, error) {
	token, err := a.session.Token(req.Context())
	if err != nil {
		return nil, err
	}
	resp, err := a.send(req, req.Body, token)
	if err != nil || resp.StatusCode != http.StatusUnauthorized || (req.Body != nil && req.GetBody == nil) {
		return resp, err
	}
	_ = resp.Body.Close()
	if token, err = a.session.RenewToken(req.Context(), token); err != nil {
		return nil, err
	}
	var body io.ReadCloser
	if req.Body != nil {
		if body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	return a.send(req, body, token)
}

func (a *serviceAuth) send(req *http.Request, body io.ReadCloser, token string) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Body = body
	req.Header.Set(authTokenHeader, token)
	return a.next.RoundTrip(req)
}
