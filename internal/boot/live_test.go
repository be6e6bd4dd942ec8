package boot

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/scheduler"
)

func TestAnOldBootIsUpgradedAndPinned(t *testing.T) {
	r := newRig("node2")
	answer, err := r.try(t, 1, body(`"personality": [], "metadata": {"n": 12345678901234567890}`, hinted))
	require.NoError(t, err)

	call := r.cloud.sent[0]
	assert.JSONEq(t, `{
		"server": {"name": "web", "description": "web", "flavorRef": "small", "networks": [], "host": "node2",
			"metadata": {"n": 12345678901234567890}},
		"os:scheduler_hints": {"same_host_volume_id": "`+ownVolume+`", "berth_claim": ["claim-1"]}}`, string(call.Body))
	assert.Contains(t, string(call.Body), "12345678901234567890")
	assert.Equal(t, sinceHost, call.Version)
	assert.True(t, call.ServiceToken)
	assert.Equal(t, "compute 2.1", answer.Header.Get(openstack.VersionHeader))
	assert.Equal(t, "2.1", answer.Header.Get(openstack.LegacyVersionHeader))
	assert.Equal(t, map[string]string{"server-1": "node2"}, r.scheduler.claims)
}

func TestUpgradingDropsTheNetworkBesideAPort(t *testing.T) {
	call := newRig("node1").boot(t, 19, body(`"networks": [{"port": "`+somePort+`", "uuid": ""}]`))
	assert.Equal(t, []any{object{"port": somePort}}, call.Server["networks"])
	assert.NotContains(t, call.Server, "description")
}

func TestANewBootKeepsItsMicroversion(t *testing.T) {
	call := newRig("node1").boot(t, openstack.LatestMicroversion, body(`"networks": "auto"`))
	assert.Equal(t, openstack.LatestMicroversion, call.Version)
	assert.Equal(t, object{"name": "web", "flavorRef": "small", "networks": "auto", "host": "node1"}, call.Server)
}

func TestPersonalityIsPinnedByZone(t *testing.T) {
	call := newRig("node1").boot(t, 1, body(`"personality": [{"path": "/a"}], "availability_zone": "a"`))
	assert.Equal(t, openstack.OldestMicroversion, call.Version)
	assert.Equal(t, "a:node1", call.Server["availability_zone"])
	assert.NotContains(t, call.Server, "host")

	r := newRig("node1")
	r.scheduler.decision.Delegated = []scheduler.Delegation{{Name: "SiteFilter"}}
	_, err := r.try(t, 1, body(`"personality": [{"path": "/a"}]`, hinted))
	requireFault(t, err, http.StatusBadRequest, "SiteFilter")
	assert.Empty(t, r.scheduler.claims)
}

func TestACallersOwnChoiceNeverGetsTheServiceToken(t *testing.T) {
	for _, choice := range []string{`"host": "a"`, `"\u0068ost": null`, `"hypervisor_hostname": "a"`,
		`"availability_zone": ":a"`, `"availability_zone": "z::a"`} {
		r := newRig("node1")
		r.FailInNova = true
		call := r.boot(t, 74, body(choice, `"os:scheduler_hints": {"berth_claim": "theirs"}`))
		assert.False(t, call.ServiceToken, choice)
		assert.Empty(t, call.Hints)
		assert.Empty(t, r.scheduler.asked)

		_, err := r.try(t, 74, body(choice, hinted))
		requireFault(t, err, http.StatusBadRequest, hoststate.HintVolume)
	}
}

func TestACallerCannotTakeOverAClaim(t *testing.T) {
	r := newRig("node1")
	call := r.boot(t, 1, body("", `"os:scheduler_hints": {"berth_claim": "theirs"}`))
	assert.Empty(t, r.scheduler.asked[0].Hints)
	assert.Equal(t, object{scheduler.HintClaim: []any{"claim-1"}}, call.Hints)
}

func TestATokenWithoutAProjectIsRefused(t *testing.T) {
	call := callOf(t, 1, body(""))
	call.ProjectID = ""
	_, err := newRig("node1").Boot(t.Context(), call)
	requireFault(t, err, http.StatusForbidden, "project")
}

func TestWhatOnlyNovaCanSeeIsPinnedOnlyIfStrict(t *testing.T) {
	withPort := body(`"networks": [{"port": "` + somePort + `"}]`)
	for name, need := range map[string]struct {
		text    string
		arrange func(*rig)
		unseen  bool
	}{
		"plain port":  {withPort, func(*rig) {}, false},
		"shared CPUs": {strings.Replace(body(`"networks": []`), "small", "shared", 1), func(*rig) {}, false},
		"NUMA":        {strings.Replace(body(`"networks": []`), "small", "numa", 1), func(*rig) {}, true},
		"SR-IOV":      {withPort, func(r *rig) { r.cloud.port.BindsToHost = true }, true},
		"bandwidth":   {withPort, func(r *rig) { r.cloud.port.WantsResources = true }, true},
		"delegated": {
			withPort, func(r *rig) { r.scheduler.decision.Delegated = []scheduler.Delegation{{Name: "X"}} }, true,
		},
	} {
		for _, strict := range []bool{false, true} {
			r := newRig("node1")
			need.arrange(r)
			r.scheduler.decision.Strict = strict
			call := r.boot(t, 72, need.text)
			pinned := strict || !need.unseen
			assert.Equal(t, pinned, call.ServiceToken, name)
			assert.Equal(t, pinned, call.Server["host"] != nil, name)
			assert.Equal(t, pinned, call.Version == sinceHost, name)
		}
	}
}

func TestBareMetalIsLeftToNova(t *testing.T) {
	call := newRig().boot(t, 72, strings.Replace(body(`"networks": []`), "small", "metal", 1))
	assert.False(t, call.ServiceToken)
	assert.Nil(t, call.Server["host"])
}

func TestNoValidHost(t *testing.T) {
	r := newRig()
	_, err := r.try(t, 1, body("", hinted))
	requireFault(t, err, http.StatusConflict, "No valid host.")
	assert.NotContains(t, err.Error(), "node1")

	r.cloud.flavorErr = hoststate.ErrNotFound
	_, err = r.try(t, 1, body(""))
	requireFault(t, err, http.StatusBadRequest, "Flavor small could not be found")
	assert.Empty(t, r.cloud.sent)

	r.FailInNova = true
	assert.Equal(t, ":"+impossibleHost, r.boot(t, 1, body("", hinted)).Server["availability_zone"])
}

func TestAClaimIsFreedOnlyIfNoServerCanExist(t *testing.T) {
	for name, outcome := range map[string]struct {
		answer       *Answer
		err          error
		status, kept int
	}{
		"refused":     {answer: novaRefusal(400, "Invalid key_name"), status: 400},
		"unreachable": {err: errors.New("connection refused"), status: 503},
		"no policy": {
			answer: novaRefusal(403, "Policy doesn't allow compute:servers:create:requested_destination"), status: 503,
		},
		"unknown host": {answer: novaRefusal(400, "Compute host node1 could not be found."), status: 503},
		"no answer":    {err: openstack.ErrNoAnswer, status: 504, kept: 1},
		"gateway":      {answer: novaRefusal(504, ""), status: 504, kept: 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig("node1")
			r.cloud.reply = func(int) (*Answer, error) { return outcome.answer, outcome.err }
			answer, err := r.try(t, 1, body(""))
			if err != nil {
				requireFault(t, err, outcome.status, "Nova")
				assert.NotContains(t, err.Error(), "node1")
			} else {
				assert.Equal(t, outcome.status, answer.Status)
			}
			assert.Len(t, r.scheduler.claims, outcome.kept)
		})
	}
}

func TestAClaimIsHandedOverAfterTheCallerLeaves(t *testing.T) {
	r := newRig("node1")
	ctx, leave := context.WithCancel(t.Context())
	r.cloud.reply = func(int) (*Answer, error) { leave(); return nil, nil }
	_, err := r.Boot(ctx, callOf(t, 1, body("")))
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"server-1": "node1"}, r.scheduler.claims)
}

func TestAPortsTraitsReachTheScheduler(t *testing.T) {
	r := newRig("node1")
	r.cloud.port = Port{WantsResources: true, RequiredTraits: []string{"CUSTOM_NET"}}
	r.boot(t, 74, body(`"networks": [{"port": "`+somePort+`"}]`))
	assert.Equal(t, map[string]string{"trait_ports:CUSTOM_NET": "required"}, r.scheduler.asked[0].Flavor.ExtraSpecs)
}
