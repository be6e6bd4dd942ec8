//go:build openstack

package attach_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/attach"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestKillInMidBatchLeavesNoOrphan(t *testing.T) {
	env, node := cloudtest.New(t), newNode(t)
	volumes := nodeVolumes(t, env, 7)
	berth := env.StartBerth(t, berthtest.Config{"attach.hook": node.url})
	v1 := berth.V1(env.Admin)

	for _, crash := range []struct{ action, phase string }{
		{"attach", "creating"}, {"attach", "connecting"}, {"attach", "completing"}, {"detach", "disconnecting"}, {"detach", "releasing"},
	} {
		t.Run(crash.phase, func(t *testing.T) {
			start := map[string]string{"attach": "detach", "detach": "attach"}[crash.action]
			requireSuccess(t, await(t, v1, submit(t, v1, start, volumes...)...)...)

			reached, release := node.hold(t)
			ids := submit(t, v1, crash.action, volumes[0])
			reached()
			ids = append(ids, submit(t, v1, crash.action, volumes[1:]...)...)
			reached, releaseBatch := node.hold(t)
			release()
			requireSuccess(t, await(t, v1, ids[0])...)
			if crash.phase != "creating" {
				reached()
			}
			if crash.phase == "completing" || crash.phase == "releasing" {
				releaseBatch()
			}
			awaitPhase(t, v1, crash.phase, ids[len(ids)-1])
			berth.Kill(t)
			releaseBatch()
			berth.Start(t)

			var attached []string
			for _, operation := range await(t, v1, ids...) {
				if (operation.State == attach.Succeeded) == (crash.action == "attach") {
					attached = append(attached, operation.VolumeID)
				}
				if operation.State == attach.Failed {
					assert.Equal(t, "interrupted", operation.Error.Code)
				}
			}
			t.Logf("%d of %d volumes are attached after the restart", len(attached), len(volumes))
			assertCinderHasOnly(t, env, volumes, attached)
			_, connected := node.state()
			assert.ElementsMatch(t, attached, connected)
		})
	}
}

// awaitPhase returns when one of the node's volumes is in a phase or, since a
// slow test can miss a short one, when an operation has finished.
func awaitPhase(t *testing.T, v1 berthtest.Client, phase, id string) {
	t.Helper()
	berthtest.Eventually(t, "the batch is "+phase, func() error {
		var operation attach.Operation
		v1.Must(t, http.MethodGet, operations+"/"+id, nil, &operation)
		shown := v1.Call(t, http.MethodGet, "/attachments/nodes/"+nodeName, nil).String()
		if strings.Contains(shown, `"`+phase+`"`) || operation.Finished() || phase == "creating" && strings.Contains(shown, `"connecting"`) {
			return nil
		}
		return errors.New(shown)
	})
}

func TestAnotherReplicaForwardsAndThenTakesOver(t *testing.T) {
	env, node, cluster := cloudtest.New(t), newNode(t), etcdtest.Start(t, 1)
	volumes := nodeVolumes(t, env, 3)
	server := newServer(t, env)
	start := func() *cloudtest.Berth {
		berth := env.StartReplica(t, cluster, berthtest.Config{"attach.hook": node.url})
		berthtest.Eventually(t, "the queues run", func() error { return berth.V1(env.Admin).Try(http.MethodGet, "/attachments/queues", nil, nil) })
		return berth
	}
	owner, other := start(), start()
	v1 := other.V1(env.Admin)

	answer := other.Nova(env.Member).Call(t, http.MethodDelete, attachmentsPath(server)+"/"+volumes[0], nil).Expect(t, http.StatusNotFound)
	owner.AwaitLog(t, "operation="+answer.Header.Get("X-Berth-Operation"))
	requireSuccess(t, await(t, v1, submit(t, v1, "attach", volumes[0])...)...)

	reached, _ := node.hold(t)
	ids := submit(t, v1, "attach", volumes[1])
	reached()
	ids = append(ids, submit(t, v1, "attach", volumes[2])...)
	owner.Kill(t)

	for _, operation := range await(t, v1, ids...) {
		require.Equal(t, attach.Failed, operation.State)
		assert.Equal(t, "interrupted", operation.Error.Code)
	}
	assertCinderHasOnly(t, env, volumes, volumes[:1])
	requireSuccess(t, await(t, v1, submit(t, v1, "attach", volumes[2])...)...)
	calls, connected := node.state()
	assert.ElementsMatch(t, []string{volumes[0], volumes[2]}, connected)
	assert.Len(t, slices.DeleteFunc(calls, func(c hookCall) bool { return !slices.Contains(c.Added, volumes[1]) }), 1, "nothing runs twice")
}
