package openstack

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
)

// ErrInvalidToken says that a token is malformed, unknown, revoked or expired.
var ErrInvalidToken = errors.New("the token is not valid")

const (
	// maxTokenBytes is Keystone's own limit on a token in a header.
	maxTokenBytes   = 8192
	maxCachedTokens = 10_000
)

// Identity is what Keystone says of a token. Callers do not change it.
type Identity struct {
	UserID   string
	UserName string
	// ProjectID is empty unless the token is scoped to a project.
	ProjectID   string
	ProjectName string
	Roles       []string
	// System says that the token is scoped to the whole system.
	System bool
	// DomainID is set if the token is scoped to a domain.
	DomainID  string
	ExpiresAt time.Time
}

// HasRole reports whether the token has the role, in any case, as oslo.policy does.
func (i *Identity) HasRole(role string) bool {
	return slices.ContainsFunc(i.Roles, func(held string) bool { return strings.EqualFold(held, role) })
}

type named struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

type tokenBody struct {
	User    named   `json:"user"`
	Project named   `json:"project"`
	Domain  named   `json:"domain"`
	Roles   []named `json:"roles"`
	System  struct {
		All bool `json:"all"`
	} `json:"system"`
	IssuedAt  timestamp             `json:"issued_at"`
	ExpiresAt timestamp             `json:"expires_at"`
	Catalog   []tokens.CatalogEntry `json:"catalog"`
}

// Validate asks Keystone whose token this is, and briefly remembers a good
// answer. Any error but [ErrInvalidToken] means that Keystone could not tell.
func (s *Session) Validate(ctx context.Context, token string) (*Identity, error) {
	if token == "" || len(token) > maxTokenBytes || strings.ContainsFunc(token, func(r rune) bool {
		return r <= ' ' || r > '~'
	}) {
		return nil, ErrInvalidToken
	}
	// The key is the token's hash, so that no token stays in memory.
	hash := sha256.Sum256([]byte(token))
	return s.identities.Get(ctx, string(hash[:]), func(ctx context.Context) (*Identity, time.Duration, error) {
		identity, err := s.askKeystone(ctx, token)
		if err != nil {
			return nil, 0, err
		}
		return identity, min(cmp.Or(s.options.TokenCacheTTL, time.Minute), time.Until(identity.ExpiresAt)), nil
	})
}

// askKeystone does not offer to enforce access rules, so Keystone refuses the
// token of an application credential that has any.
func (s *Session) askKeystone(ctx context.Context, token string) (*Identity, error) {
	var answer struct {
		Token tokenBody `json:"token"`
	}
	err := s.Call(Keystone).Use(ctx, func(keystone *gophercloud.ServiceClient) error {
		keystone.MoreHeaders = map[string]string{subjectTokenHeader: token}
		address := keystone.ServiceURL("auth", "tokens") + "?nocatalog"
		_, err := keystone.Get(ctx, address, &answer, nil) //nolint:bodyclose // gophercloud closes it.
		return err
	})
	body := answer.Token
	switch {
	case Missing(err):
		return nil, ErrInvalidToken
	case err != nil:
		return nil, fmt.Errorf("validate a token: %w", err)
	case body.User.ID == "" || body.ExpiresAt.IsZero():
		return nil, errors.New("validate a token: Keystone's answer lacks the user or the expiry")
	}
	identity := &Identity{
		UserID: body.User.ID, UserName: body.User.Name,
		ProjectID: body.Project.ID, ProjectName: body.Project.Name,
		System: body.System.All, DomainID: body.Domain.ID, ExpiresAt: body.ExpiresAt.Time,
	}
	for _, role := range body.Roles {
		identity.Roles = append(identity.Roles, role.Name)
	}
	return identity, nil
}
