//go:build browser && openstack

package browser

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openapi"
	"github.com/berth/berth/test/openstack/cloudtest"
)

// Only a live cloud has the attach queues, so their routes meet the OpenAPI file here too.
func TestOpenStackRolesAndAttachQueues(t *testing.T) {
	env, checker := cloudtest.New(t), openapi.NewChecker(t)
	volume := env.NewVolume(t, env.Admin, env.Hosts[0])
	hook, release := heldHook(t, volume)
	berth := env.StartBerth(t, berthtest.Config{"attach.hook": hook})
	v1 := berth.V1(env.Admin)
	v1.Transport = checker

	p := open(t, berth.Server, "fleet?host="+env.Hosts[0].Name)
	p.sees("main", "Berth needs a token")
	p.press(env.Member.Token, enter)
	p.sees("[role=alert]", "needs the admin or service role")
	p.press(env.Admin.Token, enter)
	p.sees("aside", env.Hosts[0].Name+" up", env.Hosts[0].Pool)
	p.visit("attachments")
	p.sees("main", "All queues are empty", "No running operations")

	var operation struct{ ID string }
	request := object{"node": "worker7", "action": "attach", "volume_id": volume, "mode": "ro", "connector": object{"ip": "127.0.0.1"}}
	v1.Must(t, http.MethodPost, "/attachments/operations", request, nil)
	p.sees("tbody", "node worker7 attach "+volume+" running")
	v1.Must(t, http.MethodPost, "/attachments/operations?wait=0s", request, &operation)
	p.sees(".stats", "Busy targets 1 Running 1 Waiting 1")
	p.screenshot("attachments")
	for _, path := range []string{"/attachments/queues", "/attachments/nodes/worker7", "/attachments/operations?limit=1&target=worker7", "/fleet", "/locality"} {
		v1.Must(t, http.MethodGet, path, nil, nil)
	}
	v1.Call(t, http.MethodPost, "/attachments/operations", object{"node": "worker7"}).Expect(t, http.StatusBadRequest)

	release()
	p.sees("main", "All queues are empty")
	p.tabTo("[name=State]")
	p.press(right, right)
	p.sees("tbody", volume+" failed")
	v1.Must(t, http.MethodGet, "/attachments/operations/"+operation.ID+"?wait=1s", nil, nil)
	assert.Empty(t, checker.Untried("attachments"))
}

// Only a live cloud has locality.on_attach.
func TestOpenStackVolumesAndWhyOneStays(t *testing.T) {
	cloudtest.NeedLab(t, "it has a volume type for one node")
	env := cloudtest.New(t)
	a, b := env.Hosts[0], env.Hosts[1]
	server := env.Boot("db").With("host", a.Name).With("networks", "none").Create(t, cloudtest.Microversion(env.Admin.Nova, "2.74"))
	pinned := env.NewVolume(t, env.Admin, b, object{"volume_type": "on-" + b.Name})
	env.AwaitActive(t, server)
	env.Admin.Nova.Must(t, http.MethodPost, "/servers/"+server+"/os-volume_attachments", object{"volumeAttachment": object{"volumeId": pinned}}, nil)
	env.AwaitVolume(t, pinned, func(v cloudtest.Volume) bool { return v.Status == "in-use" })
	berth := env.StartBerth(t, berthtest.Config{"locality.on_attach": "move", "rollout.poll_interval": "500ms"})

	p := open(t, berth.Server, "locality")
	p.press(env.Admin.Token, enter)
	p.sees("tbody", env.Name("db"), pinned, "no-pool: ", "no pool of the volume's type")
	p.screenshot("on-attach")
	p.follow(b.Name)
	p.sees("aside", "used by "+server)
	p.visit("fleet?host=" + a.Name)
	p.sees("aside", env.Name("db")+" away from its data")
	p.follow("away from its data")
	p.follow("Plan a repair")
	p.sees("[aria-label=Repair]", "1 server can be repaired", "the server "+a.Name+" "+b.Name)
	p.screenshot("live-repair")
}
