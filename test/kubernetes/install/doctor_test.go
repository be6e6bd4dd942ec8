//go:build kubernetes

package install

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/report/doctor"
	"github.com/berth/berth/test/berthtest"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

type report doctor.Report

// examine runs `berth doctor`, as the administrator unless args name a kubeconfig.
func examine(t *testing.T, args ...string) (r report) {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(berthtest.Binary(t),
		append([]string{"doctor", "-o", "json", "--kubeconfig", os.Getenv("BERTH_TEST_KUBECONFIG")}, args...)...)
	cmd.Env, cmd.Stderr = berthtest.Environ(), &stderr
	out, err := cmd.Output()
	require.NoError(t, json.Unmarshal(out, &r), "%s", &stderr)
	require.Equal(t, (*doctor.Report)(&r).Healthy(), err == nil, "its exit status: %v", err)
	return r
}

func (r report) has(t *testing.T, name string, status doctor.Status, detail string) report {
	t.Helper()
	i := slices.IndexFunc(r.Checks, func(c doctor.Check) bool { return c.Name == name })
	if assert.GreaterOrEqual(t, i, 0, "%s is not in %v", name, r.Checks) {
		assert.Equal(t, status, r.Checks[i].Status, r.Checks[i].Detail)
		assert.Contains(t, r.Checks[i].Detail, detail)
	}
	return r
}

func (r report) allOK(count int) error {
	if len(r.Checks) != count || slices.ContainsFunc(r.Checks, func(c doctor.Check) bool { return c.Status != doctor.OK }) {
		return fmt.Errorf("%v", r.Checks)
	}
	return nil
}

// awaitRights allows for the moment that the API server takes to apply a role.
func awaitRights(t *testing.T, status doctor.Status, args ...string) (r report) {
	t.Helper()
	berthtest.Eventually(t, "the rights are "+string(status), func() error {
		r = examine(t, args...)
		if !slices.ContainsFunc(r.Checks, func(c doctor.Check) bool { return c.Name == "rights" && c.Status == status }) {
			return fmt.Errorf("%v", r.Checks)
		}
		return nil
	})
	return r
}

func TestTheDoctorChecksBerthsRightsAndNotTheAdministrators(t *testing.T) {
	c := cluster(t)
	own := []string{"--kubeconfig", c.Kubeconfig(t, "berth")}
	awaitRights(t, doctor.OK).has(t, "rights", "ok", "the service account berth-system/berth")
	examine(t, own...).has(t, "rights", "ok", "the kubeconfig's user").has(t, "host state", "ok", "nodes: 4")
	examine(t, "--namespace", "elsewhere").has(t, "rights", "untested", "may do anything")

	released := k.Manifests(t, "rbac.yaml")[2]
	released["rules"].([]any)[1].(k.Map)["resources"] = []string{"storageclasses", "csistoragecapacities"}
	c.Apply(t, released)
	awaitRights(t, doctor.Warning).has(t, "rights", "warning", "may not list csidrivers.storage.k8s.io")

	c.Delete(t, k.Manifests(t, "rbac-longhorn.yaml")[1])
	for _, args := range [][]string{nil, own} {
		awaitRights(t, doctor.Failed, args...).has(t, "rights", "failed", "watch replicas.longhorn.io")
	}
}

func TestTheDoctorReadsLonghorn(t *testing.T) {
	c := cluster(t)
	examine(t).has(t, "Longhorn", "ok", "v1.13.1").has(t, "drain policy", "ok", "block-if").has(t, "data locality", "ok", "best-effort")

	c.Delete(t, k.LonghornClass("best-effort", ""))
	c.Create(t, k.LonghornClass("longhorn", "disabled"))
	c.Patch(t, k.Setting("node-drain-policy", ""), k.Map{"value": "always-allow"})
	examine(t).has(t, "drain policy", "warning", "always-allow").has(t, "data locality", "warning", "berth/data-locality")

	elsewhere := t.TempDir() + "/berth.yaml"
	berthtest.Config{"source.longhorn_namespace": "storage"}.Write(t, elsewhere)
	examine(t, "--config", elsewhere).has(t, "Longhorn", "failed", "set source.longhorn_namespace")
}

func TestTheDoctorCallsASchedulerOKOnlyWhileItCallsBerth(t *testing.T) {
	c := cluster(t)
	b := c.Extend(t)
	examine(t).has(t, "scheduler", "untested", "give --scheduler")
	examine(t, "--scheduler", k.WithBerth).has(t, "scheduler", "ok", "called Berth")
	examine(t, "--scheduler", k.Stock).has(t, "scheduler", "failed", "it has no extender")

	b.Stop(t)
	examine(t, "--scheduler", k.WithBerth).has(t, "scheduler", "failed", "/extender/filter")
	assert.Empty(t, c.List(t, k.New("v1", "Pod", "berth-system", "", nil)), "the probes are deleted")

	c.Create(t, k.Pod("stuck", k.WithBerth))
	berthtest.Eventually(t, "a pod that waits gives it away", func() error {
		if r := examine(t); (*doctor.Report)(&r).Healthy() {
			return fmt.Errorf("%v", r.Checks)
		}
		return nil
	})
	examine(t).has(t, "scheduler", "failed", "cannot place default/stuck")
}
