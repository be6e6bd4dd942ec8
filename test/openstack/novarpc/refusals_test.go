//go:build openstack

package novarpc

import (
	"net/http"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/api"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

const namesOfTheCloud = `node\d|edge\d|@lvm`

func TestAMemberReadsWhyItsOwnServerWasRefused(t *testing.T) {
	r := serving(t, nil)
	giant, name := r.NewFlavor(t, "giant", 1<<20), r.Name("too-large")
	id := r.create(t, r.boot("too-large").With("flavorRef", giant))
	r.assertRefused(t, r.AwaitServer(t, id))
	// In front of Nova, a refusal makes no server.
	direct := r.Boot("direct").With("flavorRef", giant).Post(t, r.berth.Nova(r.Member)).Expect(t, http.StatusConflict)
	requestID := direct.Header.Get("X-Compute-Request-Id")
	r.Boot("batch").With("max_count", 2).Create(t, r.berth.Nova(r.Member))
	batch := r.built(t, "batch")

	// Users delete a server that has failed, and ask the day after.
	r.Member.Nova.Must(t, http.MethodDelete, "/servers/"+id, nil, nil)
	r.berth.Stop(t)
	r.berth.StartOnBroker(t)

	own := func(as *cloudtest.Account, of string) berthtest.Response {
		return r.berth.V1(as).Call(t, http.MethodGet, "/refusals/own?of="+of, nil)
	}
	for _, of := range []string{id, name, requestID, r.Name("direct")} {
		told := own(r.Member, of).Expect(t, http.StatusOK).String()
		assert.Regexp(t, `RamFilter removed the last .*the nearest host lacks \d+ MB`, told, of)
		assert.NotRegexp(t, namesOfTheCloud, told)
		assert.NotContains(t, told, "judged_now")
		own(r.Stranger, of).Expect(t, http.StatusNotFound)
	}
	r.berth.Client().Call(t, http.MethodGet, "/v1/refusals/own?of="+id, nil).Expect(t, http.StatusUnauthorized)
	for _, path := range []string{"/decisions/" + id, "/refusals", "/shadow"} {
		r.berth.V1(r.Member).Call(t, http.MethodGet, path, nil).Expect(t, http.StatusForbidden)
	}

	explain := exec.CommandContext(t.Context(), berthtest.Binary(t), "explain", name, "--url", r.berth.URL())
	explain.Env = berthtest.Environ("OS_CLIENT_CONFIG_FILE="+r.Member.CloudsYAML, "OS_CLOUD="+r.Member.Cloud)
	told, err := explain.CombinedOutput()
	require.NoError(t, err, "%s", told)
	assert.Regexp(t, `(?s)Server: +`+id+`.*the nearest host lacks`, string(told))
	assert.NotRegexp(t, namesOfTheCloud, string(told))

	// An operator finds it by name too, with the hosts.
	var page api.DecisionsPage
	r.berth.V1(r.Admin).Must(t, http.MethodGet, "/decisions?name="+name+"&project_id="+r.Member.ProjectID, nil, &page)
	require.Len(t, page.Decisions, 1)
	assert.Regexp(t, `node\d lacks \d+ MB`, page.Decisions[0].Message)
	require.Len(t, batch, 2)
	for _, server := range batch {
		r.berth.V1(r.Admin).Must(t, http.MethodGet, "/decisions?name="+server.Name, nil, &page)
		require.NotEmpty(t, page.Decisions)
		for _, decision := range page.Decisions {
			assert.Equal(t, server.ID, decision.Matched, server.Name)
		}
	}
}
