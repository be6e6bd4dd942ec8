//go:build etcd

package e2e

import (
	"bytes"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
)

func TestMoveFromBoltToEtcdAndThenAnUpgrade(t *testing.T) {
	cluster := etcdtest.Start(t, 1)
	etcd := cluster.Endpoints()[0]
	assert.Contains(t, berth(t, 1, "store", "export", "-", "--etcd", etcd).stderr, "there is no store")
	export := berth(t, 0, "store", "export", "-", "--data-dir", format1Dir(t, bytes.Clone)).stdout
	command{stdin: export}.expect(t, 0, "store", "import", "-", "--etcd", etcd)
	server := cluster.Replica(t, "--inventory", format1Cloud)
	requireFormat1Claims(t, server)
	assert.Equal(t, export, berth(t, 0, "store", "export", "-", "--etcd", etcd).stdout)

	_, err := cluster.Client(t).Put(t.Context(), "/berth/format", "2")
	require.NoError(t, err)
	assert.Equal(t, 1, server.Wait(t))
	assert.Contains(t, server.Log(t), "written by a newer release")
}

// requireLogin leaves the user berth with rights to its prefix only.
func requireLogin(t *testing.T, admin *clientv3.Client) {
	ctx := t.Context()
	must := func(_ any, err error) { require.NoError(t, err) }
	for _, name := range []string{"root", "berth"} {
		must(admin.UserAdd(ctx, name, "password-of-"+name))
		must(admin.RoleAdd(ctx, name))
		must(admin.UserGrantRole(ctx, name, name))
	}
	must(admin.RoleGrantPermission(ctx, "berth", "/berth/", clientv3.GetPrefixRangeEnd("/berth/"), clientv3.PermissionType(clientv3.PermReadWrite)))
	must(admin.AuthEnable(ctx))
}

func TestEtcdWithTLSAndALogin(t *testing.T) {
	pair := func() (certFile, keyFile string) {
		cert, key := selfSigned(t)
		return writeFile(t, "tls.crt", cert), writeFile(t, "tls.key", key)
	}
	etcdCert, etcdKey := pair()
	berthCert, berthKey := pair()
	cluster := etcdtest.Start(t, 1, "--bcrypt-cost", "4")
	requireLogin(t, cluster.Client(t))
	member := cluster.Members[0]
	url := "https://" + member.Addr
	member.Args = append(member.Args, "--listen-client-urls", url, "--advertise-client-urls", url, "--enable-grpc-gateway=false",
		"--cert-file", etcdCert, "--key-file", etcdKey, "--client-cert-auth", "--trusted-ca-file", berthCert)
	member.Kill(t)
	member.Start(t)

	env := []string{
		"BERTH_STORE_ETCD_ENDPOINTS=" + url, "BERTH_STORE_ETCD_CA_FILE=" + etcdCert,
		"BERTH_STORE_ETCD_CERT_FILE=" + berthCert, "BERTH_STORE_ETCD_KEY_FILE=" + berthKey,
		"BERTH_STORE_ETCD_USERNAME=berth", "BERTH_STORE_ETCD_PASSWORD=password-of-berth",
	}
	server := twoHostServer(t)
	server.DataDir, server.Env = "", env
	berthtest.Eventually(t, "berth has started", func() error {
		if !server.Running() { // etcd may have been slower to start than berth waits.
			server.Launch(t)
		}
		return server.Client().Try(http.MethodPost, "/v1/schedule", oneGB, nil)
	})
	member.Kill(t) // It forgets its tokens.
	member.Start(t)
	berthtest.Eventually(t, "berth has logged in again", func() error {
		return server.Client().Try(http.MethodPost, "/v1/schedule", oneGB, nil)
	})
	assert.NotContains(t, server.Log(t), "password-of")

	for wrong, want := range map[string]string{
		"BERTH_STORE_ETCD_PASSWORD=wrong":       "authentication failed",
		"BERTH_STORE_ETCD_PREFIX=/other":        "permission denied",
		"BERTH_STORE_ETCD_CA_FILE=" + berthCert: "certificate",
	} {
		assert.Contains(t, command{env: append(env, wrong)}.expect(t, 1, "store", "export", "-").stderr, want)
	}
	assert.Contains(t, command{env: env}.expect(t, 2, "serve", "--listen", "127.0.0.1:0", "--etcd", "http://"+member.Addr).stderr, "write https")
}
