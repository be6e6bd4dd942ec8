package api

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/berth/berth/internal/openstack"
)

// Keystone tells whose a token is. [openstack.Session] is one.
type Keystone interface {
	Validate(ctx context.Context, token string) (*openstack.Identity, error)
}

// Auth decides who is calling: by Keystone if there is one, else by Token. With
// neither, it admits programs on this machine but no other site's web page, and
// the server must listen on loopback only.
type Auth struct {
	Keystone Keystone
	Token    string
	// Access says what Keystone's roles may do. Nil lets the roles admin and service do everything.
	Access *Access
}

// operator is the caller where there is no Keystone.
var operator = &openstack.Identity{UserName: "operator", Roles: []string{"admin"}}

// Token returns the token that a request presents, or "".
func Token(r *http.Request) string {
	if token := r.Header.Get("X-Auth-Token"); token != "" {
		return token
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// Identify returns the caller, whatever its roles, or an [*Error]. Without
// Keystone the caller is an admin of no project.
func (a Auth) Identify(r *http.Request) (*openstack.Identity, error) {
	if a.Keystone == nil && a.Token == "" {
		if err := checkLocal(r); err != nil {
			return nil, err
		}
		return operator, nil
	}
	token := Token(r)
	if token == "" {
		return nil, Errorf(http.StatusUnauthorized, "a token is needed, in X-Auth-Token or as Authorization: Bearer")
	}
	identity, err := a.validate(r.Context(), token)
	switch {
	case errors.Is(err, openstack.ErrInvalidToken):
		return nil, Errorf(http.StatusUnauthorized, "the token is not valid")
	case err != nil:
		return nil, Errorf(http.StatusServiceUnavailable, "Keystone could not check the token").causedBy(err)
	}
	return identity, nil
}

func (a Auth) validate(ctx context.Context, token string) (*openstack.Identity, error) {
	if a.Keystone != nil {
		return a.Keystone.Validate(ctx, token)
	}
	// Hashing first keeps the token's length out of the timing.
	given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(a.Token))
	if subtle.ConstantTimeCompare(given[:], wanted[:]) != 1 {
		return nil, openstack.ErrInvalidToken
	}
	return operator, nil
}

// Operators is middleware that admits those whom [Auth.Access] does.
func (a Auth) Operators(next http.Handler) http.Handler {
	return Handle(func(w http.ResponseWriter, r *http.Request) error {
		identity, err := a.Identify(r)
		if err != nil {
			return err
		}
		if e := exchangeOf(r.Context()); e != nil {
			e.caller = identity
		}
		if err := a.access().check(r, identity); err != nil {
			return err
		}
		next.ServeHTTP(w, r)
		return nil
	})
}

func (a Auth) access() *Access { return cmp.Or(a.Access, defaultAccess) }

// isOperator reports whether a caller may see what belongs to other projects.
func (a Auth) isOperator(caller *openstack.Identity) bool {
	return admits(a.access().Read, caller) || admits(a.access().Schedule, caller)
}

// Caller returns whom [Auth.Operators] admitted, or nil.
func Caller(ctx context.Context) *openstack.Identity {
	if e := exchangeOf(ctx); e != nil {
		return e.caller
	}
	return nil
}

var crossOrigin http.CrossOriginProtection

// checkLocal keeps web pages away from a server that asks for no token: those
// that post across sites, and those whose own name was pointed at loopback.
func checkLocal(r *http.Request) error {
	if !isLocalName((&url.URL{Host: r.Host}).Hostname()) {
		return Errorf(http.StatusForbidden,
			"without server.token, Berth answers only to localhost or a loopback address, not to %q", clip(r.Host))
	}
	if crossOrigin.Check(r) != nil {
		return Errorf(http.StatusForbidden, "a request from another site's web page is refused")
	}
	return nil
}

func isLocalName(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	return host == "" || strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}
