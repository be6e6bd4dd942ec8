//go:build kubernetes

package rollout_test

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/report/locality"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/kubernetes/kubetest"
	"github.com/berth/berth/test/rollouttest"
)

func TestTheLocalityReportListsPods(t *testing.T) {
	c := openWithLonghorn(t)
	shared := kubetest.Replicated("shared", "disabled", 8, "b")
	shared[0].Set("spec.accessMode", "rwx")
	c.Create(t, shared...)
	c.Create(t, kubetest.Replicated("near", "best-effort", 1, "a")...)
	c.Create(t, kubetest.Replicated("far", "best-effort", 2, "b", "c")...)
	c.Create(t, kubetest.Replicated("anywhere", "disabled", 4, "b")...)
	for _, name := range []string{"near", "far", "anywhere", "shared"} {
		c.Create(t, kubetest.Pod(name, kubetest.Stock, name).Set("spec.nodeName", "a"))
	}
	server := berthtest.NewServer(t, "--kubeconfig", c.Kubeconfig(t, "berth"))
	server.Start(t)

	var page api.LocalityPage
	server.Client().Must(t, http.MethodGet, "/v1/locality?project_id=default", nil, &page)
	assert.Equal(t, locality.Summary{Servers: 4, ServersAway: 1, LocalGB: 1, AwayGB: 2, DisabledGB: 4, SharedGB: 8}, page.Summary)
	require.Len(t, page.Servers, 1)
	assert.Equal(t, "default/far", page.Servers[0].InstanceID)
	server.Client().Must(t, http.MethodGet, "/v1/locality?project_id=default&all=true", nil, &page)
	assert.True(t, page.Server("default/anywhere").Volumes[0].LocalityDisabled)
	assert.Contains(t, string(server.Client().Call(t, http.MethodGet, "/metrics", nil).Body), "berth_locality_servers_away 1\n")

	command := exec.Command(berthtest.Binary(t), "locality", "--url", server.URL())
	command.Env = berthtest.Environ()
	out, err := command.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Regexp(t, `default/far +- +a +2 GB +b, ?c`, string(out))
	assert.Contains(t, string(out), "Another 4 GB is on other hosts")
}

// stray is a stateful set for Berth's scheduler, whose volume of the same name is on node b.
func (c cluster) stray(t *testing.T, name string, change func(pod kubetest.Object)) kubetest.Object {
	c.Create(t, kubetest.Replicated(name, "best-effort", 1, "b")...)
	c.attach(t, name, "a")
	template := kubetest.Pod("", kubetest.WithBerth, name)
	if change != nil {
		change(template)
	}
	return set(name, template)
}

func repair(pods ...string) object {
	return object{"action": "repair", "servers": pods, "approved": true, "max_failures": 1000}
}

func TestARepairEvictsOnlyPodsThatWouldComeBackToTheirData(t *testing.T) {
	c := openWithLonghorn(t)
	c.Create(t, pod("peer").WithCPU("20").Set("metadata.labels", object{"app": "peer"}).Set("spec.nodeName", "b"))
	c.runOn(t, "a", c.stray(t, "one", nil), c.stray(t, "two", nil),
		c.stray(t, "apart", func(p kubetest.Object) { apartFrom("peer", p) }),
		c.stray(t, "polite", func(p kubetest.Object) {
			p.Set("spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution",
				[]object{{"weight": 1, "podAffinityTerm": byNode("peer")}})
		}),
		c.stray(t, "spread", func(p kubetest.Object) {
			p.Set("spec.topologySpreadConstraints", []object{with(with(byNode("peer"), "maxSkew", 1), "whenUnsatisfiable", "ScheduleAnyway")})
		}),
		c.stray(t, "social", func(p kubetest.Object) {
			p.Set("spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution", []object{byNode("stock")})
		}),
		c.stray(t, "bare", nil),
		c.stray(t, "large", func(p kubetest.Object) { p.WithCPU("20") }),
		c.stray(t, "selective", func(p kubetest.Object) { p.Set("spec.nodeSelector", object{"kubernetes.io/hostname": "a"}) }),
		c.stray(t, "stock", func(p kubetest.Object) { p.Set("spec.schedulerName", kubetest.Stock) }))
	c.Create(t, kubetest.Replicated("anywhere", "disabled", 1, "b")...)
	c.Create(t, kubetest.Pod("bare", kubetest.WithBerth, "bare").Set("spec.nodeName", "a"),
		kubetest.Pod("anywhere", kubetest.WithBerth, "anywhere").Set("spec.nodeName", "a"))
	budget := budgetFor("two", "two", 1)
	c.Create(t, budget)
	berth := c.server(t)
	berth.Start(t)
	c.StartScheduler(t, berth, nil)
	v1, before := v1Of(berth), c.List(t, pod(""))

	plan := planSays(t, v1, repair(), "on b, its anti-affinity keeps it apart from default/peer", "on b, there is not enough cpu left",
		"on b, its nodeSelector does not match", "its scheduler, default-scheduler, is not in locality.scheduler_names",
		"it would skew its spread over kubernetes.io/hostname", "no pod meets its pod affinity", "it has no controller",
		"default/bare keeps volume bare attached to a", "default/two-0 cannot be evicted now")
	assert.Len(t, plan.Problems, 9)

	r := rollouttest.Start(t, v1, repair())
	status := r.AwaitEvent(t, "default/one-0", "waiting for default/one-0 to be ready on b")
	assert.Equal(t, rollout.AwaitingSlot, rollouttest.Host(status, "default/two-0").Step, "the budget is one pod")
	c.start(t, "one-0")
	r.AwaitEvent(t, "default/two-0", "The disruption budget two needs 1 healthy pods")
	c.Delete(t, budget)
	r.AwaitEvent(t, "default/two-0", "to be ready on b")
	c.start(t, "two-0")
	status = r.AwaitEnd(t, rollout.Failed)
	assert.Equal(t, 9, status.Failures)
	assert.Equal(t, []rollout.Move{{Server: "default/one-0", From: "a", To: "b"}}, rollouttest.Host(status, "default/one-0").Moves)
	for name, now := range c.List(t, pod("")) {
		assert.Equal(t, name == "one-0" || name == "two-0", now.UID() != before[name].UID(), "whether %s was evicted", name)
	}
}

// The stock scheduler is wrongly listed as one that calls Berth, and prefers the pod's old node.
func TestARepairThatDidNotHelpIsNotRepeated(t *testing.T) {
	c := openWithLonghorn(t)
	c.runOn(t, "a", c.stray(t, "db", func(p kubetest.Object) {
		p.Set("spec.schedulerName", kubetest.Stock).Set("spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution",
			[]object{{"weight": 100, "preference": object{"matchExpressions": []object{
				{"key": "kubernetes.io/hostname", "operator": "In", "values": []string{"a"}},
			}}}})
	}))
	berth := c.server(t)
	berth.Config["locality.scheduler_names"] = []string{kubetest.Stock}
	berth.Start(t)
	v1 := v1Of(berth)

	const inVain = "it was evicted, but default/db-0 is on a, away from volume db"
	assert.Equal(t, inVain, failure(t, v1, repair()))
	uid := c.uid(t, pod("db-0"))
	berth.Kill(t)
	berth.Start(t)
	planSays(t, v1, repair(), "evicted it in vain; name it to try again")
	assert.Contains(t, failure(t, v1, repair()), "evicted it in vain")
	assert.Equal(t, uid, c.uid(t, pod("db-0")))
	assert.Equal(t, inVain, failure(t, v1, repair("default/db-0")))
}

func TestARepairSparesWhatAnEvictionWouldLoseOrCannotMove(t *testing.T) {
	c := openWithLonghorn(t)
	for _, name := range []string{"job", "pinned", "beside", "scratch-data-0"} {
		objects := kubetest.Replicated(name, "best-effort", 1, "b")
		if name == "pinned" {
			objects[len(objects)-2].Set("spec.nodeAffinity.required.nodeSelectorTerms", []object{{"matchExpressions": []object{
				{"key": "kubernetes.io/os", "operator": "Exists"},
			}}})
		}
		c.Create(t, objects...)
	}
	c.Create(t, kubetest.Bound("beside-data-1", "other", "other.example.org", 1)...)
	for kind, p := range map[string]kubetest.Object{
		"Job": kubetest.Pod("job", kubetest.WithBerth, "job"), "Pinned": kubetest.Pod("pinned", kubetest.WithBerth, "pinned"),
		"Scratch": withEphemeralVolume(kubetest.Pod("scratch", kubetest.WithBerth)),
		"Beside":  withEphemeralVolume(kubetest.Pod("beside", kubetest.WithBerth, "beside")),
	} {
		c.Create(t, p.Set("metadata.ownerReferences", foreignOwner(kind)))
		c.bind(t, p, "a")
	}
	v1, before := c.berth(t), c.List(t, pod(""))

	planSays(t, v1, repair(), "it is a Job's, which would start over", "its persistent volume pinned has a node affinity",
		"its ephemeral volume scratch-data-0 would be deleted", "its ephemeral volume beside-data-1 would be deleted")
	assert.Equal(t, 4, rollouttest.Start(t, v1, repair()).AwaitEnd(t, rollout.Failed).Failures)
	for name, was := range before {
		assert.Equal(t, was.UID(), c.uid(t, pod(name)), name)
	}
}

// Each pod alone would suit the node that has both volumes. No scheduler runs, so the test places the successor.
func TestARepairOfTwoPodsAtOnceKeepsThemApart(t *testing.T) {
	c := openWithLonghorn(t)
	for name, other := range map[string]string{"one": "two", "two": "one"} {
		c.runOn(t, map[string]string{"one": "a", "two": "c"}[name], c.stray(t, name, func(p kubetest.Object) {
			p.Set("spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution",
				[]object{{"weight": 100, "podAffinityTerm": byNode(other)}})
		}))
	}
	// The budgets hold both evictions back until both pods have been judged.
	budgets := []kubetest.Object{budgetFor("one", "one", 1), budgetFor("two", "two", 1)}
	c.Create(t, budgets...)
	before := c.List(t, pod(""))
	r := rollouttest.Start(t, c.berth(t), with(repair(), "budget", 2))
	first, second := "one-0", "two-0"
	status := r.Await(t, "one pod waits for the other", func(s rollout.Status) bool {
		return strings.Contains(s.Hosts[0].Event+s.Hosts[1].Event, "which is being brought to b too")
	})
	if strings.Contains(status.Hosts[0].Event, "brought to b") {
		first, second = second, first
	}

	c.Delete(t, budgets...)
	r.AwaitEvent(t, "default/"+first, "waiting for its successor to get a node")
	c.bind(t, c.successor(t, first), "b")
	c.start(t, first)
	host := rollouttest.Host(r.AwaitEnd(t, rollout.Failed), "default/"+second)
	assert.Contains(t, host.Error, "on b, its anti-affinity keeps it apart from default/"+first)
	assert.Equal(t, before[second].UID(), c.uid(t, pod(second)))
}

func TestACancelledRepairEvictsNoFurtherPod(t *testing.T) {
	c := openWithLonghorn(t)
	c.runOn(t, "a", c.stray(t, "db", nil))
	c.Create(t, budgetFor("db", "db", 1))
	r := rollouttest.Start(t, c.berth(t), repair())
	r.AwaitEvent(t, "default/db-0", "cannot be evicted now")
	r.V1.Must(t, http.MethodPost, "/rollouts/"+r.ID+"/cancel", nil, nil)
	assert.Equal(t, rollout.StepCancelled, r.AwaitEnd(t, rollout.Cancelled).Hosts[0].Step)
}
