package nova

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/requestid"
)

// passThrough relays a call as it is. Berth adds no token of its own, and leaves
// the caller's for Nova to judge.
func (l *Live) passThrough(w http.ResponseWriter, r *http.Request) error {
	links, err := l.linkRewriter(r)
	if err != nil {
		return err
	}
	proxy := &httputil.ReverseProxy{
		Transport: l.Transport,
		ErrorLog:  slog.NewLogLogger(l.Log.Handler(), slog.LevelWarn),
		Rewrite: func(call *httputil.ProxyRequest) {
			call.SetURL(links.nova)
			call.Out.Header.Add("Via", openstack.Via)
			call.Out.Header.Set("X-Forwarded-For", forwardedFor(r))
			call.Out.Header.Del("Accept-Encoding") // So that the links can be read.
		},
		ModifyResponse: func(answer *http.Response) error {
			links.header(answer.Header)
			keepOwnRequestID(w.Header(), answer.Header)
			return rewriteBody(answer, links)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, cause error) { err = proxyFault(cause) },
	}
	proxy.ServeHTTP(w, r)
	return err
}

func proxyFault(cause error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](cause); ok {
		return faultf(http.StatusRequestEntityTooLarge, "The request or Nova's answer is too large.")
	}
	if errors.Is(cause, context.DeadlineExceeded) {
		return &boot.Fault{Status: http.StatusGatewayTimeout, Message: "Nova did not answer in time.", Cause: cause}
	}
	return unreachable(cause)
}

func unreachable(cause error) error {
	return &boot.Fault{Status: http.StatusServiceUnavailable, Message: "Nova cannot be reached.", Cause: cause}
}

func (l *Live) linkRewriter(r *http.Request) (linkRewriter, error) {
	address, err := l.NovaURL(r.Context())
	if err != nil {
		return linkRewriter{}, proxyFault(err)
	}
	return linkRewriter{nova: novaRoot(address), berth: rootOf(r, l.PublicURL)}, nil
}

func rewriteBody(answer *http.Response, links linkRewriter) error {
	if answer.Request.Method == http.MethodHead || !strings.Contains(answer.Header.Get("Content-Type"), "json") {
		return nil
	}
	body, err := io.ReadAll(answer.Body)
	if err = errors.Join(err, answer.Body.Close()); err != nil {
		return err
	}
	body = links.body(body)
	answer.Body, answer.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	answer.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return nil
}

// keepOwnRequestID leaves one id in the answer: Berth's, which Nova logs as the
// global id. Nova's own stays in X-Compute-Request-Id.
func keepOwnRequestID(own, novas http.Header) {
	if own.Get(requestid.Header) != "" {
		novas.Del(requestid.Header)
	}
}

func forwardedFor(r *http.Request) string {
	peer, _, _ := net.SplitHostPort(r.RemoteAddr)
	return strings.Join(append(slices.Clone(r.Header.Values("X-Forwarded-For")), peer), ", ")
}

// looped reports whether a Berth, this one or a replica, sent the request on.
func looped(r *http.Request) bool {
	return strings.Contains(strings.Join(r.Header.Values("Via"), ","), openstack.Via)
}
