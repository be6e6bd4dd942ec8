//go:build kubernetes

package kubernetes

import (
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

const noRoom = "node(s) had no schedulable, matching disks with room for the pod's volumes (Berth)"

// awaitSelected waits until the scheduler has chosen a node for a new claim.
func awaitSelected(t *testing.T, c *k.Cluster, claim string) (node string) {
	t.Helper()
	berthtest.Eventually(t, claim+" has a node", func() error {
		if node = c.List(t, k.Claim("", "", 0))[claim].Text("metadata", "annotations", "volume.kubernetes.io/selected-node"); node == "" {
			return errors.New("it has none")
		}
		return nil
	})
	return node
}

// Left alone, the scheduler would try again after five minutes, which is longer than a test waits.
func TestARefusedPodSaysWhyAndIsWoken(t *testing.T) {
	c := longhornCluster(t, 3, each(30, 30))
	c.Create(t, k.Claim("first", strictLocal, 40), k.Claim("second", strictLocal, 40))
	b := c.Extend(t)

	first := k.Pod("first", k.WithBerth, "first")
	c.Create(t, first)
	assert.Contains(t, c.Refused(t, first), "0/3 nodes are available: 3 "+noRoom)
	berthtest.Eventually(t, "kubectl describe shows the reason", func() error {
		described, err := exec.Command("kubectl", "describe", "pod", "first").CombinedOutput()
		if err == nil && !strings.Contains(string(described), "3 "+noRoom) {
			err = errors.New(string(described))
		}
		return err
	})
	resize(t, c, nodeName(1), 30, 50)
	assert.Equal(t, nodeName(1), awaitSelected(t, c, "first"))

	// The first pod's hold, and the need to wake the second, both survive a crash.
	second := k.Pod("second", k.WithBerth, "second")
	c.Create(t, second)
	c.Refused(t, second)
	b.Kill(t)
	b.Start(t)
	awaitClaims(t, b, 1)
	c.Delete(t, first)
	assert.Equal(t, nodeName(1), awaitSelected(t, c, "second"))
}

// With ignorable, the scheduler answers an error by placing the pod unchecked. The test makes an
// offer that is never taken up by calling filter itself, for a pod of a scheduler that does not run.
func TestAPodWaitsForContestedRoomEvenIfBerthIsIgnorable(t *testing.T) {
	c := longhornCluster(t, 2, each(50))
	stuck, next := k.Pod("stuck", "nobody", "first"), k.Pod("next", k.WithBerth, "second")
	c.Create(t, k.Claim("first", strictLocal, 40), k.Claim("second", strictLocal, 40), stuck)
	b := c.NewBerth(t)
	b.Start(t)
	c.StartScheduler(t, b, k.Map{"ignorable": true})
	asScheduler := berthtest.Client{Base: b.API.Base, Transport: b.Authority.Transport(k.NewIdentity(t, k.WithBerth, b.Authority))}
	berthtest.Eventually(t, "both nodes are offered", func() error {
		var answer struct{ NodeNames []string }
		call := k.Map{"Pod": c.List(t, stuck)["stuck"], "NodeNames": []string{nodeName(0), nodeName(1)}}
		if asScheduler.Must(t, http.MethodPost, "/extender/filter", call, &answer); len(answer.NodeNames) != 2 {
			return fmt.Errorf("the answer has %v", answer.NodeNames)
		}
		return nil
	})

	c.Create(t, next)
	assert.Contains(t, c.Refused(t, next), "2 node(s) had room that another pod may be about to take (Berth)")
	c.Delete(t, stuck)
	awaitSelected(t, c, "second")
}

func TestAnAbandonedHoldExpires(t *testing.T) {
	c := longhornCluster(t, 1, each(50))
	c.Create(t, k.Claim("first", strictLocal, 40), k.Claim("second", strictLocal, 40))
	b := c.NewBerth(t)
	b.Config["claims.ttl"] = "2s"
	b.Start(t)
	c.StartScheduler(t, b, nil)
	// Nothing provisions the first claim.
	for _, name := range []string{"first", "second"} {
		c.Create(t, k.Pod(name, k.WithBerth, name))
		assert.Equal(t, nodeName(0), awaitSelected(t, c, name))
	}
}

// Nine nodes are full on CPU, and none has room for the volume until one disk grows.
func TestPreemptionEvictsOnlyWhereThereIsRoom(t *testing.T) {
	const nodes = 9
	c := longhornCluster(t, nodes, each(20))
	c.Apply(t, k.New("scheduling.k8s.io/v1", "PriorityClass", "", "high", k.Map{"value": 1000}))
	bystander := k.Pod("bystander", k.Stock).WithCPU("0").Set("spec.nodeName", nodeName(0))
	objects := []k.Object{k.Claim("data", strictLocal, 40), bystander}
	for i := range nodes {
		objects = append(objects, k.Pod(fmt.Sprint("low-", i), k.Stock).WithCPU("32").Set("spec.nodeName", nodeName(i)))
	}
	c.Create(t, objects...)
	c.Extend(t)
	urgent := func(scheduler string) k.Object {
		return k.Pod("urgent", scheduler, "data").Set("spec.priorityClassName", "high")
	}
	evicted := func() (names []string) {
		left := c.List(t, k.Pod("", ""))
		for i := range nodes {
			if left[fmt.Sprint("low-", i)] == nil {
				names = append(names, nodeName(i))
			}
		}
		return names
	}

	c.Create(t, urgent(k.WithBerth))
	assert.Contains(t, c.Refused(t, urgent("")), "preemption:")
	require.Empty(t, c.List(t, urgent(""))["urgent"].Text("status", "nominatedNodeName"))
	require.Empty(t, evicted())

	resize(t, c, nodeName(4), 100)
	berthtest.Eventually(t, "Berth sees the room", func() error {
		if c.List(t, urgent(""))["urgent"].Text("metadata", "annotations", "berth/woken-at") == "" {
			return errors.New("it has not marked the pod")
		}
		return nil
	})
	c.Delete(t, bystander) // A pod that every node refused for CPU is tried again only when another leaves.
	assert.Equal(t, nodeName(4), awaitSelected(t, c, "data"))
	require.Equal(t, []string{nodeName(4)}, evicted())

	// The same for the stock scheduler, with no room anywhere.
	c.Delete(t, urgent(""), objects[0])
	resize(t, c, nodeName(4), 20)
	c.Create(t, k.Claim("data", strictLocal, 40), k.Pod("low-4", k.Stock).WithCPU("32").Set("spec.nodeName", nodeName(4)))
	c.Create(t, urgent(k.Stock))
	awaitSelected(t, c, "data")
	t.Logf("pods evicted on nodes without room: Berth 0, stock %d", len(evicted()))
}
