package provisioning

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/decide"
	"github.com/berth/berth/test/fakecloud"
)

const id = "7c9e6679-7425-40de-944b-e07fc1f90ae7"

type fakeLedger struct {
	listed scheduler.Unconfirmed
	told   string
}

func (l *fakeLedger) Unconfirmed() []scheduler.Unconfirmed { return []scheduler.Unconfirmed{l.listed} }

func (l *fakeLedger) Renew(context.Context, scheduler.Unconfirmed) error {
	l.told = "renewed"
	return nil
}

func (l *fakeLedger) Confirm(_ context.Context, _ scheduler.Unconfirmed, at time.Time, pools ...string) error {
	if l.told = "freed"; strings.Join(pools, "") != "" {
		l.told = strings.Join(pools, " and ") + " at " + at.Format(time.TimeOnly)
	}
	return nil
}

func TestTheLedgerHearsWhatBecameOfTheWork(t *testing.T) {
	volume := func(members string) fakecloud.Answer {
		return fakecloud.OK(`{"volume": {"updated_at": "2026-01-02T03:04:05.000000", ` + members + `}}`)
	}
	const onA = `"os-vol-host-attr:host": "a@lvm#p", `
	server := func(status string) fakecloud.Answer { return fakecloud.OK(`{"server": {"status": "` + status + `"}}`) }
	for name, c := range map[string]struct {
		isBoot bool
		answer fakecloud.Answer
		want   string
	}{
		"creating":    {answer: fakecloud.OK(`{"volume": {"status": "creating", "updated_at": null}}`), want: "renewed"},
		"downloading": {answer: volume(onA + `"status": "downloading"`), want: "a@lvm#p at 03:04:05"},
		"copying": {
			answer: volume(onA + `"status": "retyping", "migration_status": "migrating"`),
			want:   "a@lvm#p and b@lvm#p at 03:04:15",
		},
		"to migrate":      {answer: volume(onA + `"status": "in-use", "migration_status": "starting"`), want: "renewed"},
		"available":       {answer: volume(onA + `"status": "available", "migration_status": "success"`), want: "a@lvm#p at 03:04:05"},
		"in a cluster":    {answer: volume(onA + `"status": "in-use", "cluster_name": "c@lvm"`), want: "c@lvm#p at 03:04:05"},
		"failed on disk":  {answer: volume(onA + `"status": "error"`), want: "a@lvm#p at 03:04:05"},
		"never scheduled": {answer: volume(`"os-vol-host-attr:host": null, "status": "error"`), want: "freed"},
		"deleted":         {answer: fakecloud.NotFound, want: "freed"},
		"Cinder fails":    {answer: fakecloud.Answer{Status: http.StatusInternalServerError}},
		"building":        {true, server("BUILD"), "renewed"},
		"cell down":       {true, server("UNKNOWN"), "renewed"},
		"built":           {true, server("ACTIVE"), "freed"},
		"boot deleted":    {true, fakecloud.NotFound, "freed"},
	} {
		t.Run(name, func(t *testing.T) {
			cloud, route := fakecloud.New(t), "GET /cinder/v3/volumes/"
			if c.isBoot {
				route = "GET /nova/v2.1/servers/"
			}
			cloud.On(route+id, c.answer)
			claim := &scheduler.Claim{InstanceID: id, VolumeMove: !c.isBoot, Pools: make([]decide.PoolHold, 1)}
			claim.Pools[0].Pool = "b@lvm#p"
			ledger := &fakeLedger{listed: scheduler.Unconfirmed{Claim: claim, ExpiresSoon: true}}
			err := Follower{Session: cloud.Session, Ledger: ledger}.Follow(t.Context())
			assert.Equal(t, c.want, ledger.told)
			if c.want == "" {
				assert.ErrorContains(t, err, "volume answered 500")
			} else {
				assert.NoError(t, err)
			}
		})
	}
}

func TestAVolumeIsFollowedInACinderFromBeforeClusterNames(t *testing.T) {
	cloud := fakecloud.New(t)
	cloud.On("GET /cinder/v3/volumes/"+id, fakecloud.Answer{Status: http.StatusNotAcceptable}, fakecloud.OK(
		`{"volume": {"status": "available", "os-vol-host-attr:host": "a@lvm#p", "updated_at": "2026-01-02T03:04:05"}}`))
	ledger := &fakeLedger{listed: scheduler.Unconfirmed{Claim: &scheduler.Claim{InstanceID: id, VolumeMove: true}}}
	require.NoError(t, Follower{Session: cloud.Session, Ledger: ledger}.Follow(t.Context()))
	assert.Equal(t, "a@lvm#p at 03:04:05", ledger.told)
}
