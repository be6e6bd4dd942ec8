// Package replica serves work that one replica at a time may do: it elects a
// leader for each role, and forwards requests to it.
package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/support/requestid"
	"github.com/berth/berth/internal/support/wait"
)

const (
	retryPause = time.Second
	// handOverPause is many times as long as another replica takes to see that a role is free.
	handOverPause = 3 * time.Second
)

// ErrHandOver, returned by work, gives up leadership and lets the other replicas win it first.
var ErrHandOver = errors.New("leadership is handed over")

// Keep runs work whenever this replica is the leader for a role, until ctx ends. Work that
// fails or loses leadership starts afresh, with new tables, when this replica is next elected.
func Keep(
	ctx context.Context, shared store.Store, role string, log *slog.Logger,
	work func(context.Context, store.Tables) error,
) error {
	for {
		err := shared.Own(ctx, role, work)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		pause := retryPause
		if errors.Is(err, ErrHandOver) {
			pause = handOverPause
			log.Info("handed leadership over to another replica", "role", role)
		} else {
			log.Warn("lost leadership; rejoining the election", "role", role, "cause", err)
		}
		if !wait.Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}

// hopHeader marks a forwarded request. It grants nothing, so anyone may send it.
const hopHeader = "X-Berth-Forwarded"

// Forwarded reports whether a request says that it comes from another replica.
func Forwarded(r *http.Request) bool { return r.Header.Get(hopHeader) != "" }

// ErrUnreachable is wrapped by every error of [Forwarder.Forward]. It calls for a 503.
var ErrUnreachable = errors.New("the replica that is the leader cannot be reached")

// Forwarder sends requests on with the caller's own token, which the leader checks.
type Forwarder struct {
	Store interface {
		Owner(ctx context.Context, role string) (string, error)
	}
	// Transport reaches other replicas. Nil is the default one.
	Transport http.RoundTripper
}

// Forward relays a request to the leader for a role, and its answer to w. If no
// other replica is the leader it returns false, with the request unread; this one
// may not be it yet either. After an error nothing has been written to w.
// A request is forwarded at most once, so replicas that disagree make no loop.
func (f Forwarder) Forward(w http.ResponseWriter, r *http.Request, role string) (forwarded bool, err error) {
	owner, err := f.owner(r, role)
	if err == nil && owner != nil {
		err = f.relay(w, r, owner)
	}
	if err != nil {
		return false, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return owner != nil, nil
}

func (f Forwarder) owner(r *http.Request, role string) (*url.URL, error) {
	owner, err := f.Store.Owner(r.Context(), role)
	switch {
	case err != nil || owner == "":
		return nil, err
	case Forwarded(r):
		return nil, errors.New("the leader is changing, or a replica advertises an address that is not its own")
	}
	return url.Parse(owner)
}

func (f Forwarder) relay(w http.ResponseWriter, r *http.Request, owner *url.URL) (err error) {
	proxy := &httputil.ReverseProxy{
		Transport: f.Transport,
		ErrorLog:  slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		Rewrite: func(call *httputil.ProxyRequest) {
			call.SetURL(owner)
			call.Out.Host = r.Host // Links name the address that the caller used.
			call.Out.Header["X-Forwarded-For"] = r.Header["X-Forwarded-For"]
			call.SetXForwarded()
			if scheme := r.Header.Get("X-Forwarded-Proto"); scheme != "" {
				call.Out.Header.Set("X-Forwarded-Proto", scheme)
			}
			call.Out.Header.Set(hopHeader, "1")
			call.Out.Header.Set(requestid.Header, requestid.RequestID(r.Context()))
		},
		ModifyResponse: func(answer *http.Response) error {
			for name := range answer.Header {
				w.Header().Del(name) // Both replicas set the request's id.
			}
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, cause error) { err = cause },
	}
	proxy.ServeHTTP(w, r)
	return err
}
