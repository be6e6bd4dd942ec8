package driver

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/rollout"
)

func TestMisfitJudgesTheNodeAndWhatItsPodsLeave(t *testing.T) {
	const node = `{"metadata": {"name": "b", "labels": {"disks": "4"}}, "status": {"allocatable": {"cpu": "4", "pods": "9"}},
		"spec": {"taints": [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"},
			{"key": "soft", "effect": "PreferNoSchedule"}, {"key": "db", "value": "yes", "effect": "NoSchedule"}]}}`
	const neighbour = `{"metadata": {"namespace": "n", "name": "other", "uid": "2"}, "spec": {"nodeName": "b",
		"containers": [{"resources": {"requests": {"cpu": "1"}}, "ports": [{"hostPort": 80}]}],
		"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
			{"labelSelector": {"matchLabels": {"app": "noisy"}}, "topologyKey": "kubernetes.io/hostname"}]}}}}`
	const tolerant = `"tolerations": [{"key": "db", "value": "yes"}]`
	affinity := func(term string) string {
		return tolerant + `, "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": ` +
			`{"nodeSelectorTerms": [` + term + `]}}}`
	}
	cpu := func(amount, more string) string {
		return `{"resources": {"requests": {"cpu": "` + amount + `"}}` + more + `}`
	}
	certain := func(why string) rollout.Misfit { return rollout.Misfit{Why: why, Certain: true} }
	noCPU := rollout.Misfit{Why: "there is not enough cpu left"}
	for _, test := range []struct {
		app, spec string
		want      rollout.Misfit
	}{
		{"", tolerant, rollout.Misfit{}},
		{"", `"tolerations": [{"operator": "Exists"}]`, rollout.Misfit{}},
		{"", `"tolerations": [{"key": "db", "value": "no"}]`, certain("it does not tolerate the taint db")},
		{"", `"tolerations": [{"operator": "Exists", "effect": "NoExecute"}]`, certain("it does not tolerate the taint db")},
		{"", affinity(`{}, {"matchExpressions": [{"key": "disks", "operator": "Gt", "values": ["3"]}]}`), rollout.Misfit{}},
		{"", affinity(`{}`), certain("its node affinity does not match")},
		{"", affinity(`{"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["b"]}]}`),
			certain("its node affinity does not match")},
		{"", tolerant + `, "initContainers": [` + cpu("3", "") + `], "containers": [` + cpu("3", "") + `]`, rollout.Misfit{}},
		{"", tolerant + `, "initContainers": [` + cpu("100m", `, "restartPolicy": "Always"`) + `, ` + cpu("3", "") + `]`, noCPU},
		{"", tolerant + `, "overhead": {"cpu": "1m"}, "containers": [` + cpu("3", "") + `]`, noCPU},
		{"", tolerant + `, "containers": [{"resources": {"requests": {"gpu": "1"}}}]`, rollout.Misfit{Why: "there is not enough gpu left"}},
		{"", tolerant + `, "containers": [{"ports": [{"hostPort": 80}]}]`, rollout.Misfit{Why: "n/other has its host port"}},
		{"noisy", tolerant, rollout.Misfit{Why: "the anti-affinity of n/other keeps it away"}},
	} {
		d := onFakeCluster(t, func(w http.ResponseWriter, r *http.Request) {
			item := neighbour
			if strings.HasSuffix(r.URL.Path, "/nodes") {
				item = node
			} else if strings.Contains(r.FormValue("fieldSelector"), "metadata.name=p") {
				item = `{"metadata": {"namespace": "n", "name": "p", "uid": "1", "labels": {"app": "` + test.app + `"}}, ` +
					`"spec": {` + test.spec + `}}`
			}
			fmt.Fprintf(w, `{"items": [%s]}`, item)
		})
		misfit, err := d.Misfit(t.Context(), "n/p", "b")
		require.NoError(t, err)
		assert.Equal(t, test.want, misfit, test.spec)
	}
}
