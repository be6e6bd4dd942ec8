//go:build kubernetes

// Package install tests the chart and `berth doctor` on the lab.
package install

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth/berth/test/berthtest"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

func chart(t *testing.T) string { return filepath.Join(berthtest.Root(t), "etc", "kubernetes") }

func helm(t *testing.T, args ...string) (string, error) {
	cmd, home := exec.Command("helm", args...), t.TempDir()
	cmd.Env = []string{"HOME=" + home, "KUBECONFIG=" + os.Getenv("BERTH_TEST_KUBECONFIG")}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// release is the chart in a namespace of its own.
type release struct {
	*k.Cluster
	namespace string
}

// newRelease installs nothing yet. When the test ends, nothing of it is left to disturb another.
func newRelease(t *testing.T, c *k.Cluster) *release {
	r := &release{c, "chart-" + strings.ToLower(rand.Text()[:6])}
	t.Cleanup(func() {
		out, err := helm(t, "uninstall", "berth", "--namespace", r.namespace, "--ignore-not-found")
		require.NoError(t, err, out)
		berthtest.Eventually(t, "its pods are gone", func() error {
			for _, kind := range [][2]string{{"apps/v1", "ReplicaSet"}, {"v1", "Pod"}, {"v1", "PersistentVolumeClaim"}} {
				c.Must(t, http.MethodDelete, r.object(kind[0], kind[1], "").Collection()+"?gracePeriodSeconds=0", nil, nil)
			}
			if left := c.List(t, r.object("v1", "Pod", "")); len(left) > 0 {
				return fmt.Errorf("%d are left", len(left))
			}
			return nil
		})
	})
	return r
}

func (r *release) tryInstall(t *testing.T, values ...string) (string, error) {
	return helm(t, "upgrade", "--install", "berth", chart(t), "--namespace", r.namespace, "--create-namespace",
		"--set", strings.Join(append(values, "image=berth"), ","))
}

// install also upgrades.
func (r *release) install(t *testing.T, values ...string) {
	t.Helper()
	out, err := r.tryInstall(t, values...)
	require.NoError(t, err, out)
}

func (r *release) object(apiVersion, kind, name string) k.Object {
	return k.New(apiVersion, kind, r.namespace, name, nil)
}

func (r *release) get(t *testing.T, kind, name string) (found k.Object) {
	t.Helper()
	r.Must(t, http.MethodGet, r.object("v1", kind, name).Path(), nil, &found)
	return found
}

// data returns the files of a ConfigMap or a Secret.
func (r *release) data(t *testing.T, kind, name string) map[string]string {
	files := map[string]string{}
	for key, value := range r.get(t, kind, name)["data"].(k.Map) {
		if files[key] = value.(string); kind == "Secret" {
			plain, err := base64.StdEncoding.DecodeString(files[key])
			require.NoError(t, err)
			files[key] = string(plain)
		}
	}
	return files
}

// kubeconfig is [k.Cluster.Kubeconfig] for an account of the release's namespace.
func (r *release) kubeconfig(t *testing.T, account string) string {
	var granted k.Object
	r.Must(t, http.MethodPost, r.object("v1", "ServiceAccount", account).Path()+"/token", k.Map{"spec": k.Map{}}, &granted)
	path := r.Kubeconfig(t, "berth")
	config, err := clientcmd.LoadFromFile(path)
	require.NoError(t, err)
	config.AuthInfos["berth"].Token = granted.Text("status", "token")
	require.NoError(t, clientcmd.WriteToFile(*config, path))
	return path
}

// placed waits until an app has that many pods, all on nodes, and returns them by name.
func (r *release) placed(t *testing.T, app string, count int) (pods []k.Object) {
	t.Helper()
	berthtest.Eventually(t, app+" is placed", func() error {
		all := r.List(t, r.object("v1", "Pod", ""))
		pods = nil
		for _, name := range slices.Sorted(maps.Keys(all)) {
			if pod := all[name]; pod.Text("metadata", "labels", "app") == app && pod.Text("spec", "nodeName") != "" {
				pods = append(pods, pod)
			}
		}
		if len(pods) != count {
			return fmt.Errorf("%d of %d pods have nodes, among %d", len(pods), count, len(all))
		}
		return nil
	})
	return pods
}
