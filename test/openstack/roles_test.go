//go:build openstack

package openstack_test

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestTheSamplesRolesPartSchedulingReadingAndAdministering(t *testing.T) {
	env := cloudtest.New(t)
	berth := env.NewBerth(t, berthtest.Config{"rollout.hook": "/bin/true"})
	berth.Args = append(berth.Args, "--config", filepath.Join(berthtest.Root(t), "etc", "berth.yaml"))
	berth.Start(t)
	berthtest.Eventually(t, "rollouts are served", func() error {
		return berth.V1(env.Admin).Try(http.MethodGet, "/rollouts", nil, nil)
	})

	// Like every member, this user is also a reader of a project.
	tenant := env.NewUser(t, "auditor", env.Stranger, "member", "reader")
	asSystem := env.SystemScoped(t, tenant, "reader")
	callers := map[string]berthtest.Client{
		"admin":   berth.V1(env.Admin),
		"service": berth.V1(env.NewUser(t, "service", env.Stranger, "service")),
		"tenant":  berth.V1(tenant),
		"reader":  berth.V1(tenant).With("X-Auth-Token", cloudtest.TokenOf(t, asSystem, tenant.Cloud)),
	}
	// expect has the others refused first, and returns the answer to the last who may.
	expect := func(route string, body any, status int, may ...string) (answer berthtest.Response) {
		t.Helper()
		method, path, _ := strings.Cut(route, " ")
		for name, caller := range callers {
			if !slices.Contains(may, name) {
				assert.Equal(t, http.StatusForbidden, caller.Call(t, method, path, body).Status, "%s as %s", route, name)
			}
		}
		for _, name := range may {
			answer = callers[name].Call(t, method, path, body).Expect(t, status)
		}
		return answer
	}

	claim := object{"flavor": object{"vcpus": 1, "memory_mb": 64}, "instance_ids": []string{"vm"}}
	expect("POST /schedule", claim, http.StatusOK, "service", "admin")
	for _, path := range []string{"/claims/vm", "/explain?of=vm", "/fleet", "/rollouts", "/attachments/queues"} {
		expect("GET "+path, nil, http.StatusOK, "reader", "service", "admin")
	}
	list := exec.CommandContext(t.Context(), berthtest.Binary(t), "claims", "list", "--url", berth.URL())
	list.Env = berthtest.Environ("OS_CLIENT_CONFIG_FILE="+asSystem, "OS_CLOUD="+tenant.Cloud)
	listed, err := list.CombinedOutput()
	assert.NoError(t, err)
	assert.Regexp(t, `(?m)^vm `, string(listed), "the commands log in to the system scope")
	expect("GET /store/export", nil, http.StatusOK, "admin")
	expect("DELETE /claims/vm", nil, http.StatusNoContent, "admin")

	// Adding a host that is in service changes nothing.
	spec := object{"action": "add", "hosts": []string{env.Hosts[0].Name}}
	expect("POST /rollouts/plan", spec, http.StatusOK, "reader", "service", "admin")
	for _, verb := range []string{"cancel", "approve"} {
		var started struct{ ID string }
		expect("POST /rollouts", spec, http.StatusAccepted, "admin").Decode(t, &started)
		expect("POST /rollouts/"+started.ID+"/"+verb, nil, http.StatusOK, "admin")
		spec["hosts"] = []string{env.Hosts[1].Name}
	}
}
