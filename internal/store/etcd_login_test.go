//go:build etcd

package store_test

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
)

// calls returns how often a member has been asked for a method since it started.
func calls(t *testing.T, member *etcdtest.Member, method string) int {
	page := berthtest.Client{Base: "http://" + member.Addr}.Call(t, http.MethodGet, "/metrics", nil).Body
	found := regexp.MustCompile(`grpc_server_started_total\{grpc_method="` + method + `".*\} (\d+)`).FindSubmatch(page)
	require.NotNil(t, found, method)
	count, err := strconv.Atoi(string(found[1]))
	require.NoError(t, err)
	return count
}

func TestEtcdRenewsALeaseWithoutLoggingInAgain(t *testing.T) {
	t.Parallel()
	cluster := etcdtest.Start(t, 1, "--bcrypt-cost", "4")
	member, admin, ctx := cluster.Members[0], cluster.Client(t), t.Context()
	must := func(_ any, err error) { require.NoError(t, err) }
	for _, name := range []string{"root", "berth"} {
		must(admin.UserAdd(ctx, name, "secret"))
		must(admin.RoleAdd(ctx, name))
		must(admin.UserGrantRole(ctx, name, name))
	}
	must(admin.RoleGrantPermission(ctx, "berth", "/berth/", "/berth0", clientv3.PermissionType(clientv3.PermReadWrite)))
	must(admin.AuthEnable(ctx))
	s := openEtcd(t, store.EtcdOptions{
		Endpoints: cluster.Endpoints(), Username: "berth", Password: "secret", LeaseTTL: 6 * time.Second,
	})
	root, err := clientv3.New(clientv3.Config{Endpoints: cluster.Endpoints(), Username: "root", Password: "secret"})
	require.NoError(t, err)
	defer root.Close()

	require.NoError(t, s.Own(ctx, "role", func(term context.Context, _ store.Tables) error {
		loginsDuring := func(renewals int) int {
			logins, want := calls(t, member, "Authenticate"), calls(t, member, "LeaseKeepAlive")+renewals
			berthtest.Eventually(t, "the lease is renewed", func() error {
				require.NoError(t, term.Err(), "the leadership has ended")
				if got := calls(t, member, "LeaseKeepAlive"); got < want {
					return fmt.Errorf("%d of %d renewals", got, want)
				}
				return nil
			})
			return calls(t, member, "Authenticate") - logins
		}
		assert.Zero(t, loginsDuring(2))
		must(root.UserChangePassword(ctx, "berth", "secret")) // This ends the user's logins.
		assert.Positive(t, loginsDuring(3), "a login that has ended is replaced")
		assert.Zero(t, loginsDuring(1))
		return nil
	}))
	space, err := s.(store.Limited).Space(ctx)
	require.NoError(t, err, "a user with only its prefix may ask")
	assert.False(t, space.Full)
}
