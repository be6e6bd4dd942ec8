package openstack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

// Via marks a request that Berth sent on, so that one which comes back is known.
const Via = "1.1 berth-boot-api"

// ErrNoAnswer is wrapped when a relayed request was sent and its outcome is unknown.
var ErrNoAnswer = errors.New("no answer from Nova")

// Relayed is a caller's request to Nova. Header has its tokens and its microversion.
type Relayed struct {
	Method string
	// Path is under Nova's version. Empty segments are left out.
	Path   []string
	Header http.Header
	Body   []byte
}

// Answer is Nova's answer to a [Relayed] request.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// Relay sends a request once, with no token of Berth's, and returns the answer whatever its status.
func (s *Session) Relay(ctx context.Context, r Relayed) (*Answer, error) {
	address, err := s.NovaURL(ctx)
	if err != nil {
		return nil, err
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) {
		connected.Store(true)
	}})
	req, err := http.NewRequestWithContext(ctx, r.Method, address.JoinPath(escaped(r.Path)...).String(),
		bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}, "Via": {Via}}
	maps.Copy(req.Header, r.Header)
	resp, err := s.Transport(Nova).RoundTrip(req)
	var body []byte
	if err == nil {
		defer resp.Body.Close()
		body, err = io.ReadAll(resp.Body)
	}
	if err != nil && connected.Load() {
		return nil, fmt.Errorf("%w: %w", ErrNoAnswer, err)
	} else if err != nil {
		return nil, err
	}
	return &Answer{Status: resp.StatusCode, Header: resp.Header, Body: body}, nil
}
