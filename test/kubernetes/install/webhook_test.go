//go:build kubernetes

package install

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/test/berthtest"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

// admitted returns the scheduler that the API server would store for a pod.
func admitted(t *testing.T, r *release, pod k.Object) string {
	t.Helper()
	var stored k.Object
	r.Must(t, http.MethodPost, pod.Collection()+"?dryRun=All", pod, &stored)
	return stored.Text("spec", "schedulerName")
}

func testWebhook(t *testing.T, r *release) {
	r.Create(t, append(k.Replicated("remote", "disabled", 10, home), k.LonghornClass("disabled", "disabled"))...)
	optIn := k.Pod("p", "", "remote").Set("metadata.annotations", k.Map{"berth/data-locality": "best-effort"})
	berthtest.Eventually(t, "Berth knows the volume", func() error {
		if admitted(t, r, optIn) != k.WithBerth {
			return errors.New("an annotated pod is not taken")
		}
		return nil
	})
	claim := k.Map{"metadata": k.Map{"name": "new"}, "spec": k.Claim("", "best-effort", 1)["spec"]}
	ephemeral := k.Pod("", "").Set("metadata.generateName", "p-").
		Set("spec.volumes", []k.Map{{"name": "v", "ephemeral": k.Map{"volumeClaimTemplate": k.Map{"spec": claim["spec"]}}}})
	for name, c := range map[string]struct {
		pod  k.Object
		want string
	}{
		"a volume that is followed":     {k.Pod("p", "", "data"), k.WithBerth},
		"an ephemeral one, and no name": {ephemeral, k.WithBerth},
		"no volume":                     {k.Pod("p", ""), k.Stock},
		"a volume that is not followed": {k.Pod("p", "", "remote"), k.Stock},
		"another scheduler":             {k.Pod("p", "another", "data"), "another"},
		"a node":                        {k.Pod("p", "", "data").Set("spec.nodeName", home), k.Stock},
		"the label of Berth's own":      {k.Pod("p", "", "data").Set("metadata.labels", k.Map{"berth/webhook": "disabled"}), k.Stock},
		"Berth's namespace":             {k.Pod("berth-doctor-probe-1", "", "data").Set("metadata.namespace", r.namespace), k.Stock},
	} {
		assert.Equal(t, c.want, admitted(t, r, c.pod), name)
	}

	// A StatefulSet makes each claim just before its pod.
	labels := k.Map{"app": "db"}
	r.Create(t, k.New("apps/v1", "StatefulSet", k.Namespace, "db", k.Map{"spec": k.Map{
		"replicas": 3, "podManagementPolicy": "Parallel", "selector": k.Map{"matchLabels": labels},
		"template":             k.Map{"metadata": k.Map{"labels": labels}, "spec": k.Pod("", "")["spec"]},
		"volumeClaimTemplates": []k.Map{claim},
	}}))
	for i := range 3 {
		var pod k.Object
		berthtest.Eventually(t, "the set has its pod", func() error {
			return r.Try(http.MethodGet, k.Pod(fmt.Sprint("db-", i), "").Path(), nil, &pod)
		})
		assert.Equal(t, k.WithBerth, pod.Text("spec", "schedulerName"), pod.Name())
	}

	plain := k.Pod("plain", "", "data")
	r.Create(t, plain)
	assert.Equal(t, []string{home}, r.Placed(t, plain))
	r.Delete(t, plain)
}
