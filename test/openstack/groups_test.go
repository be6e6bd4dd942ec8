//go:build openstack

package openstack_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

const burstSize = 20

func TestConcurrentBootsKeepAnAffinityGroupTogether(t *testing.T) {
	servers := burst(t, cloudtest.New(t), "affinity")
	assert.Len(t, servers, burstSize)
	assert.Len(t, hostsOf(t, servers), 1)
}

func TestConcurrentBootsKeepAnAntiAffinityGroupApart(t *testing.T) {
	env := cloudtest.New(t)
	servers := burst(t, env, "anti-affinity")
	assert.GreaterOrEqual(t, len(servers), min(burstSize, len(env.Hosts)), "a host that had room was left empty")
	assert.Len(t, hostsOf(t, servers), len(servers))
	t.Logf("%d of %d boots were accepted, each on a host of its own", len(servers), burstSize)
}

// burst boots into a brand-new group all at once, and returns the servers that came of it.
// Each request must be either accepted or refused for want of a host.
func burst(t *testing.T, env *cloudtest.Env, policy string) []cloudtest.Server {
	t.Helper()
	// Without a network to check and plug, the boots reach the scheduler closer together.
	nova := cloudtest.Microversion(env.StartBerth(t, nil).Nova(env.Member), "2.37")
	group := env.NewGroup(t, env.Member, policy)

	answers := make([]berthtest.Response, burstSize)
	require.NoError(t, berthtest.Parallel(burstSize, burstSize, func(i int) (err error) {
		answers[i], err = nova.Do(http.MethodPost, "/servers", env.Boot(fmt.Sprint(i)).With("networks", "none").Hint("group", group))
		return err
	}))
	accepted := 0
	for _, answer := range answers {
		if answer.Status == http.StatusAccepted {
			accepted++
		} else {
			novaFault(t, answer, http.StatusConflict, "conflictingRequest")
		}
	}
	servers := env.AwaitServers(t, "")
	require.Len(t, servers, accepted)
	return servers
}
