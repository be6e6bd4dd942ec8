//go:build openstack

package openstack_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestACallersDeadTokenIsRefused(t *testing.T) {
	const cacheTTL = time.Second
	env := cloudtest.New(t)
	user := env.NewUser(t, "caller", env.Member, "member")
	// This is refused before Nova hears of it, so both outcomes are Berth's own.
	boot := env.Boot("never").With("flavorRef", env.NewFlavor(t, "giant", 1<<30))

	t.Run("revoked", func(t *testing.T) {
		nova := env.StartBerth(t, berthtest.Config{"server.token_cache_ttl": cacheTTL.String()}).Nova(user)
		token := user.SignInAgain(t).Token
		nova = nova.With("X-Auth-Token", token)
		boot.Post(t, nova).Expect(t, http.StatusConflict)

		env.Admin.Keystone.With("X-Subject-Token", token).Must(t, http.MethodDelete, "/auth/tokens", nil, nil)
		time.Sleep(cacheTTL)
		boot.Post(t, nova).Expect(t, http.StatusUnauthorized)
	})
	t.Run("expired, though still cached", func(t *testing.T) {
		nova := env.StartBerth(t, berthtest.Config{"server.token_cache_ttl": "5m"}).Nova(user)
		var expiry time.Time
		// On a slow machine a token can expire before its first use; then try a longer life.
		for life := 4 * time.Second; ; life *= 2 {
			require.Less(t, life, berthtest.Patience, "no token was accepted")
			expiry = time.Now().Add(life).Truncate(time.Second)
			token, err := tokenUntil(user, expiry)
			if err == nil {
				nova = nova.With("X-Auth-Token", token)
				answer := boot.Post(t, nova)
				if answer.Status == http.StatusConflict {
					break
				}
				err = errors.New(answer.String())
			}
			require.True(t, time.Now().After(expiry), "a live token was refused: %v", err)
		}

		time.Sleep(time.Until(expiry.Add(time.Second)))
		boot.Post(t, nova).Expect(t, http.StatusUnauthorized)
	})
}

// tokenUntil gets a short-lived token: one never outlives its application credential.
func tokenUntil(user *cloudtest.Account, expiry time.Time) (string, error) {
	var created map[string]struct{ ID, Secret string }
	const kind = "application_credential"
	if err := user.Keystone.Try(http.MethodPost, "/users/"+user.UserID+"/application_credentials", object{
		kind: object{"name": expiry.String(), "expires_at": expiry.UTC().Format(time.RFC3339)},
	}, &created); err != nil {
		return "", err
	}
	answer, err := user.Keystone.Do(http.MethodPost, "/auth/tokens", object{"auth": object{"identity": object{
		"methods": []string{kind},
		kind:      object{"id": created[kind].ID, "secret": created[kind].Secret},
	}}})
	if err == nil && answer.Status != http.StatusCreated {
		err = errors.New(answer.String())
	}
	return answer.Header.Get("X-Subject-Token"), err
}

func TestBerthLogsInAgainWhenItsTokenIsRevoked(t *testing.T) {
	env := cloudtest.New(t)
	account := env.NewUser(t, "berth", cloudtest.SignIn(t, cloudtest.ServiceCloud()), "admin", "service")
	tap := newNovaTap(t, env)
	berth := env.NewBerth(t, berthtest.Config{"boot_api.nova_url": tap.url})
	berth.Env = []string{"OS_CLIENT_CONFIG_FILE=" + account.CloudsYAML}
	berth.Start(t)
	host := env.Hosts[1]
	boot := env.Boot("vouched").Beside(env.NewVolume(t, env.Member, host)).With("metadata", object{"note": "private-words"})
	env.AwaitActive(t, boot.Create(t, berth.Nova(env.Member)))

	// Setting a password, even the same one, revokes every token up to that whole second.
	env.Admin.Keystone.Must(t, http.MethodPatch, "/users/"+account.UserID,
		object{"user": object{"password": account.Password}}, nil)
	awaitStatus(t, account.Keystone, "/auth/catalog", http.StatusUnauthorized)
	time.Sleep(time.Second)

	caller := env.Member.SignInAgain(t) // Berth has to ask Keystone about this token.
	assert.Equal(t, host.Name, env.AwaitActive(t, boot.Create(t, berth.Nova(caller))).Host)
	used := tap.serviceTokens()
	require.Len(t, used, 2)
	assert.True(t, used[0] != used[1], "Berth still vouches with its revoked token")

	berth.Stop(t)
	log := berth.Log(t)
	require.NotEmpty(t, log)
	for i, secret := range append(used, env.Member.Token, caller.Token, account.Password, "private-words") {
		assert.False(t, strings.Contains(log, secret), "secret %d is in the log", i)
	}
}
