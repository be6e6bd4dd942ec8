//go:build openstack

package cinder

import (
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

// holds returns the room that the claim of a server or a volume holds now.
func (r *rig) holds(t *testing.T, id string) []cloudtest.Hold {
	t.Helper()
	answer := r.berth.V1(r.Admin).Call(t, http.MethodGet, "/claims/"+id, nil)
	if answer.Status == http.StatusNotFound {
		return nil
	}
	var claim cloudtest.Claim
	answer.Expect(t, http.StatusOK).Decode(t, &claim)
	return slices.DeleteFunc(claim.Pools, func(hold cloudtest.Hold) bool { return hold.EndedAt != "" })
}

func (r *rig) awaitHold(t *testing.T, id string, host cloudtest.Host, sizeGB int) {
	t.Helper()
	berthtest.Eventually(t, fmt.Sprintf("%d GB are held on %s", sizeGB, host.Name), func() error {
		if holds := r.holds(t, id); !slices.Contains(holds, cloudtest.Hold{Pool: host.Pool, SizeGB: sizeGB}) {
			return fmt.Errorf("%s holds %+v", id, holds)
		}
		return nil
	})
}

func (r *rig) awaitNoHold(t *testing.T, id string) {
	t.Helper()
	berthtest.Eventually(t, "no room is held", func() error {
		if holds := r.holds(t, id); len(holds) > 0 {
			return fmt.Errorf("%s holds %+v", id, holds)
		}
		return nil
	})
}

func (r *rig) lastDecision(t *testing.T, id string) decisions.Record {
	t.Helper()
	var found []decisions.Record
	r.berth.V1(r.Admin).Call(t, http.MethodGet, "/decisions/"+id, nil).Expect(t, http.StatusOK).DecodeKey(t, "decisions", &found)
	require.NotEmpty(t, found)
	return slices.MaxFunc(found, func(a, b decisions.Record) int { return int(a.Sequence) - int(b.Sequence) })
}

// assertNoRoom checks that Berth refused a volume, and that `berth explain` names the pool and the numbers.
func (r *rig) assertNoRoom(t *testing.T, id string, host cloudtest.Host, askedGB, roomGB, heldGB int) {
	t.Helper()
	assert.Equal(t, "no_valid_host", r.lastDecision(t, id).Outcome)
	cmd := exec.CommandContext(t.Context(), berthtest.Binary(t), "explain", id, "--url", r.berth.URL(), "--os-cloud", r.Admin.Cloud)
	cmd.Env = berthtest.Environ("OS_CLIENT_CONFIG_FILE=" + cloudtest.CloudsYAML())
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Regexp(t, fmt.Sprintf(`takes %d GB.*%s has room for %d GB beside the %d GB`, askedGB, host.Pool, roomGB, heldGB), string(out))
}
