// Package openstack is Berth's one client for OpenStack: the service account's login,
// calls, paging, faults and microversions, and the checking of callers' tokens.
// Its errors hold no token, and no body of a request or an answer.
package openstack

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"golang.org/x/sync/singleflight"

	"github.com/berth/berth/internal/support/cache"
	"github.com/berth/berth/internal/support/texts"
)

// Options tune a [Session]. The zero value of each is its default.
type Options struct {
	// NovaURL replaces the catalog's compute endpoint, which may be Berth itself.
	NovaURL string
	// Timeout bounds one attempt at a call, its body included. Default 30 s.
	Timeout time.Duration
	// Attempts is how often a GET is tried in all; other calls are tried once. Default 3.
	Attempts int
	// MaxResponseBytes bounds an answer's body. Default 256 MiB.
	MaxResponseBytes int64
	// TokenCacheTTL is how long [Session.Validate] remembers a good token. Default one minute.
	TokenCacheTTL time.Duration
	// OnCall, if set, is called after every attempt, concurrently.
	OnCall func(service Service, outcome Outcome, took time.Duration)
}

// Session holds the service account's token and catalog. It logs in on first
// use and again as needed, and is safe for concurrent use.
type Session struct {
	creds      Credentials
	options    Options
	keystone   string
	transport  *http.Transport
	identities *cache.Cache[*Identity]
	versions   *cache.Cache[string]
	// oldCinder says that Cinder has refused [CinderVolumeClusters].
	oldCinder atomic.Bool

	current atomic.Pointer[login]
	logins  singleflight.Group
	// backoff belongs to the one login that is in flight.
	backoff loginBackoff
}

type login struct {
	token     string
	projectID string
	catalog   []tokens.CatalogEntry
	renewAt   time.Time
	expiresAt time.Time
}

// Open is [LoadCredentials] followed by [New].
func Open(cloud string, options Options) (*Session, error) {
	creds, err := LoadCredentials(cloud)
	if err != nil {
		return nil, err
	}
	return New(creds, options)
}

// New returns a session without calling the cloud.
func New(creds Credentials, options Options) (*Session, error) {
	options.Timeout = cmp.Or(options.Timeout, 30*time.Second)
	options.Attempts = cmp.Or(options.Attempts, 3)
	options.MaxResponseBytes = cmp.Or(options.MaxResponseBytes, 256<<20)
	if !texts.IsHTTPURL(creds.Auth.IdentityEndpoint) {
		return nil, errors.New("auth_url must be an http or https URL")
	}
	if options.NovaURL != "" && !texts.IsHTTPURL(options.NovaURL) {
		return nil, errors.New("nova_url must be an http or https URL")
	}

	return &Session{
		creds:      creds,
		options:    options,
		keystone:   versioned(strings.TrimSuffix(gophercloud.NormalizeURL(creds.Auth.IdentityEndpoint), "v2.0/"), "v3"),
		transport:  newTransport(creds.TLS),
		identities: cache.New[*Identity](maxCachedTokens),
		versions:   cache.New[string](1),
	}, nil
}

// Close drops the session's idle connections.
func (s *Session) Close() { s.transport.CloseIdleConnections() }

// Token returns the service account's current token.
func (s *Session) Token(ctx context.Context) (string, error) {
	current, err := s.login(ctx)
	if err != nil {
		return "", err
	}
	return current.token, nil
}

// RenewToken replaces a token that a service refused. Callers that name the
// same refused token share one login.
func (s *Session) RenewToken(ctx context.Context, refused string) (string, error) {
	fresh, err := await(ctx, s.relogin(ctx, refused))
	if err != nil {
		return "", err
	}
	return fresh.(*login).token, nil
}

// login returns a valid login. One that nears its end is renewed in the
// background, so that no caller waits for Keystone while the old token works.
func (s *Session) login(ctx context.Context) (*login, error) {
	var stale string
	if current := s.current.Load(); current != nil {
		stale = current.token
		if now := time.Now(); now.Before(current.expiresAt) {
			if now.After(current.renewAt) {
				s.relogin(ctx, stale)
			}
			return current, nil
		}
	}
	fresh, err := await(ctx, s.relogin(ctx, stale))
	if err != nil {
		return nil, err
	}
	return fresh.(*login), nil
}

func (s *Session) relogin(ctx context.Context, stale string) <-chan singleflight.Result {
	return s.logins.DoChan("", func() (any, error) {
		if current := s.current.Load(); current != nil && current.token != stale {
			return current, nil
		}
		if err := s.backoff.waiting(time.Now()); err != nil {
			return nil, err
		}
		fresh, err := s.authenticate(context.WithoutCancel(ctx))
		if err != nil {
			return nil, s.backoff.failed(time.Now(), err)
		}
		s.backoff = loginBackoff{}
		s.current.Store(fresh)
		return fresh, nil
	})
}

func (s *Session) authenticate(ctx context.Context) (*login, error) {
	auth := s.creds.Auth
	result := tokens.Create(ctx, s.client(Keystone, s.keystone, s.Transport(Keystone)), &auth)
	var body tokenBody
	if err := result.ExtractInto(&body); err != nil {
		return nil, err
	}
	token := result.Header.Get(subjectTokenHeader)
	if token == "" || body.ExpiresAt.IsZero() {
		return nil, errors.New("the answer holds no token")
	}
	now := time.Now()
	// The token's life is measured by Keystone's clock, which may not be ours.
	life := body.ExpiresAt.Sub(cmp.Or(body.IssuedAt.Time, now))
	return &login{
		token:     token,
		projectID: body.Project.ID,
		catalog:   body.Catalog,
		renewAt:   now.Add(life * 3 / 4),
		expiresAt: now.Add(life * 19 / 20),
	}, nil
}

// await lets a caller give up on shared work without ending it for the others.
func await(ctx context.Context, work <-chan singleflight.Result) (any, error) {
	select {
	case result := <-work:
		return result.Val, result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
