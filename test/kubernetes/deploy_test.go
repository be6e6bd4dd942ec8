//go:build kubernetes

package kubernetes

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

func TestTheManifestsAreAccepted(t *testing.T) {
	k.Open(t)
	dir := filepath.Join(berthtest.Root(t), "etc", "kubernetes")
	out, err := exec.Command("kubectl", "apply", "--server-side", "--force-conflicts", "--dry-run=server", "--validate=strict", "-k", dir).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), "deployment.apps/berth-scheduler")
	assert.Contains(t, string(out), "resourcequota/berth-critical-pods")
}

func TestTheExtenderAdmitsOnlyTheSchedulersCertificate(t *testing.T) {
	b := k.Open(t).NewBerth(t)
	b.Start(t)
	filter := func(client *k.Identity) berthtest.Response {
		api := b.API // Its token is no help.
		api.Transport = b.Authority.Transport(client)
		return api.Call(t, http.MethodPost, "/extender/filter", k.Map{"Pod": k.Pod("p", ""), "NodeNames": []string{"a"}})
	}
	other := k.NewIdentity(t, "another authority", nil)
	scheduler, successor := k.NewIdentity(t, k.WithBerth, b.Authority), k.NewIdentity(t, k.WithBerth, other)
	filter(scheduler).Expect(t, http.StatusOK)
	for _, client := range []*k.Identity{nil, k.NewIdentity(t, "kubelet", b.Authority), successor} {
		filter(client).Expect(t, http.StatusForbidden)
	}

	require.NoError(t, os.WriteFile(b.Authority.CertFile, []byte("half a file"), 0o600))
	b.Signal(t, syscall.SIGHUP)
	b.AwaitLog(t, "reload failed")
	filter(scheduler).Expect(t, http.StatusOK)

	require.NoError(t, os.Rename(other.CertFile, b.Authority.CertFile))
	b.Signal(t, syscall.SIGHUP)
	berthtest.Eventually(t, "the new authority is trusted", func() error {
		if answer := filter(successor); answer.Status != http.StatusOK {
			return errors.New(answer.String())
		}
		return nil
	})
	filter(scheduler).Expect(t, http.StatusForbidden)
}

func TestMissingRightsAreNotTakenForAnEmptyCluster(t *testing.T) {
	c := k.Open(t)
	binding := k.Manifests(t, "rbac-longhorn.yaml")[1]
	c.Delete(t, binding)
	b := c.NewBerth(t)
	b.Launch(t)
	berthtest.Eventually(t, "the log names the cause", func() error {
		if log := b.Log(t); !strings.Contains(log, "replicas.longhorn.io is forbidden") {
			return errors.New(log)
		}
		return nil
	})
	b.API.Call(t, http.MethodGet, "/readyz", nil).Expect(t, http.StatusServiceUnavailable)
	c.Apply(t, binding)
	berthtest.Eventually(t, "berth is ready", func() error { return b.API.Try(http.MethodGet, "/readyz", nil, nil) })
}

func TestLonghornMayBeInstalledLater(t *testing.T) {
	c := k.Open(t)
	c.Delete(t, k.Manifests(t, "rbac-longhorn.yaml")[1])
	definitions := k.LonghornDefinitions(t)
	c.Delete(t, definitions...)
	berthtest.Eventually(t, "Longhorn is gone", func() error {
		if c.Call(t, http.MethodGet, "/apis/longhorn.io/v1beta2", nil).Status != http.StatusNotFound {
			return errors.New("it is still served")
		}
		return nil
	})
	b := c.NewBerth(t)
	b.Config["source.refresh_interval"] = "200ms"
	b.Start(t)

	c = longhornCluster(t, 1, each(100))
	c.Create(t, k.Claim("data", strictLocal, 40))
	c.StartScheduler(t, b, nil)
	c.Create(t, k.Pod("p", k.WithBerth, "data"))
	assert.Equal(t, nodeName(0), awaitSelected(t, c, "data"))
}
