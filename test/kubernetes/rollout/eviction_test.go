//go:build kubernetes

package rollout_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/kubernetes/kubetest"
	"github.com/berth/berth/test/rollouttest"
)

func TestAPodThatComesBackIsEvictedOnce(t *testing.T) {
	c := open(t)
	c.Create(t, set("tolerant", pod("").Set("spec.tolerations", []object{{"operator": "Exists"}}).
		Set("spec.nodeSelector", object{"kubernetes.io/hostname": "a"})), set("pinned", pod("").Set("spec.nodeName", "b")))
	c.runOn(t, "c", set("plain", pod("")))
	c.start(t, "tolerant-0")
	c.start(t, "pinned-0")
	v1 := c.berth(t)

	plan := planSays(t, v1, drain("a", "b", "c"),
		"default/tolerant-0 may come back, as it tolerates the cordon", "default/pinned-0 may come back, as its controller sets its nodeName")
	assert.NotContains(t, messages(plan.Warnings), "plain-0")
	for node, cause := range map[string]string{"a": "it tolerates the cordon", "b": "its controller sets its nodeName"} {
		host := rollouttest.Start(t, v1, drain(node)).AwaitEnd(t, rollout.Failed).Hosts[0]
		assert.Contains(t, host.Error, "cannot move: it came back after an eviction, as "+cause)
		assert.Len(t, host.Moves, 1)
		assert.False(t, c.cordoned(t, node))
	}
	host := rollouttest.Start(t, v1, with(drain("a"), "unmovable", "accept-outage")).AwaitEnd(t, rollout.Succeeded).Hosts[0]
	assert.Len(t, host.Moves, 1)
	require.Len(t, host.Left, 1)
	assert.Equal(t, "default/tolerant-0", host.Left[0].ID)
}

func budgetFor(name, app string, minAvailable int) kubetest.Object {
	return kubetest.New("policy/v1", "PodDisruptionBudget", kubetest.Namespace, name, object{"spec": object{
		"minAvailable": minAvailable, "selector": object{"matchLabels": object{"app": app}},
	}})
}

func TestAnEvictionThatCanNeverSucceedIsNotRetried(t *testing.T) {
	c := open(t)
	c.runOn(t, "a", set("twice", pod("")))
	c.runOn(t, "b", set("guarded", pod("")))
	c.runOn(t, "c", set("free", pod("")), set("needed", pod("")))
	const admission = "admissionregistration.k8s.io/v1"
	guard := []kubetest.Object{
		kubetest.New(admission, "ValidatingAdmissionPolicy", "", "guard", object{"spec": object{
			"matchConstraints": object{"resourceRules": []object{{
				"apiGroups": []string{""}, "apiVersions": []string{"v1"}, "operations": []string{"CREATE"},
				"resources": []string{"pods/eviction"},
			}}},
			"validations": []object{{"expression": "request.name != 'guarded-0'", "message": "ask its owner"}},
		}}),
		kubetest.New(admission, "ValidatingAdmissionPolicyBinding", "", "guard", object{"spec": object{
			"policyName": "guard", "validationActions": []string{"Deny"},
		}}),
	}
	c.Create(t, append(guard, budgetFor("one", "twice", 0), budgetFor("other", "twice", 0), budgetFor("all", "needed", 1))...)
	t.Cleanup(func() { c.Delete(t, guard...) })
	v1, uid := c.berth(t), c.uid(t, pod("free-0"))

	plan := planSays(t, v1, drain("a", "b", "c"), "more than one PodDisruptionBudget", "ask its owner",
		"default/needed-0 cannot be evicted now: The disruption budget all needs 1 healthy pods")
	assert.Len(t, plan.Problems, 2)
	assert.Equal(t, uid, c.uid(t, pod("free-0")), "a plan evicts nothing")
	assert.Contains(t, failure(t, v1, drain("a")), "default/twice-0 cannot move: its eviction is refused: This pod has more than one")
	assert.Contains(t, failure(t, v1, drain("b")), "ask its owner")

	role := kubetest.Manifests(t, "rbac-rollouts.yaml")[0]
	c.Patch(t, role, object{"rules": role["rules"].([]any)[:1]})
	t.Cleanup(func() { c.Delete(t, role) })
	planSays(t, v1, drain("c"), "rbac-rollouts.yaml grants what rollouts need")
}

func TestAPodThatNeverEndsStopsTheDrain(t *testing.T) {
	c := open(t)
	c.runOn(t, "a", set("slow", pod("")))
	c.Patch(t, pod("slow-0"), object{"metadata": object{"finalizers": []string{"example.org/keep"}}})
	t.Cleanup(func() { c.Patch(t, pod("slow-0"), object{"metadata": object{"finalizers": nil}}) })
	berth := c.server(t)
	berth.Config["rollout.stall_timeout"] = "1s"
	berth.Start(t)
	assert.Contains(t, failure(t, v1Of(berth), drain("a")), "default/slow-0 cannot move: it should have ended at")
}
