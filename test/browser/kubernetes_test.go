//go:build browser && kubernetes

package browser

import (
	"testing"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/kubernetes/kubetest"
)

func TestKubernetesPodsAndTheirVolumes(t *testing.T) {
	c := kubetest.Open(t)
	for _, o := range kubetest.Manifests(t, "rbac-rollouts.yaml") {
		c.Apply(t, o)
	}
	c.Create(t, kubetest.Node("a"), kubetest.Node("b"), kubetest.LonghornNode("a", 100), kubetest.LonghornNode("b", 100))
	c.Create(t, kubetest.Replicated("far", "best-effort", 2, "b")...)
	c.Create(t, kubetest.Replicated("anywhere", "disabled", 4, "b")...)
	c.Create(t, kubetest.Pod("db", kubetest.WithBerth, "far").Set("spec.nodeName", "a"),
		kubetest.Pod("cache", kubetest.WithBerth, "anywhere").Set("spec.nodeName", "a"))

	p := open(t, berthtest.NewServer(t, "--kubeconfig", c.Kubeconfig(t, "berth")), "locality")
	p.sees(".stats", "Pods away 1", "2 GB away", "4 GB need not be local")
	p.sees("main", "Pod Namespace Runs on", "default/db default a away 2 GB on b")
	p.lacks("main", "default/cache")
	p.visit("locality?show=all")
	p.sees("main", "default/cache", "Its locality is disabled, so it need not be local")
	p.follow("Plan a repair")
	p.sees("[aria-label=Repair]", "No pod can be repaired now", "default/db", "it has no controller")
	p.screenshot("kubernetes-locality")
	p.follow("default/db")
	p.sees("main", "No recent decision matches")

	p.visit("fleet?host=a")
	p.sees("aside", "2 pods", "default/db away from its data", "0 volumes")
	p.sees("main", "a · Pool 2%")
	p.lacks("main", "RAM")
	p.screenshot("kubernetes-host")
	p.visit("fleet?host=b")
	p.sees("aside", "2 volumes", "far 2 GB, used by default/db")
}
