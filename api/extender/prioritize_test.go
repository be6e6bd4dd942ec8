package extender

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/hoststate"
)

func TestScoresDifferAsMuchAsTheRoomDoes(t *testing.T) {
	r := newRig(t, nil, map[string]hoststate.VolumeRequest{"new": fresh(hoststate.StrictLocal, "new")},
		node("roomier", 1020), node("roomy", 1000), node("half", 500), node("tight", 40), node("full", 1))
	want := map[string]int{"roomier": 10, "roomy": 10, "half": 5, "tight": 1}
	all := byName(pod("p", "new"), "roomier", "roomy", "half", "tight", "full")
	assert.Equal(t, want, r.scores(all))
	assert.Equal(t, want, r.scores(byName(pod("p", "new"), r.filtered(all).NodeNames...)))
	assert.Equal(t, map[string]int{"roomier": 10, "roomy": 10}, r.scores(byName(pod("p", "new"), "roomier", "roomy")))
	assert.Empty(t, r.scores(byName(pod("plain"), "roomy")))
}

func TestTheReplicasRackAndThenItsZoneAreSecondBest(t *testing.T) {
	in := func(name, rack, zone string, gb float64) hoststate.HostUpdate {
		n := node(name, gb)
		n.Host.Domains = []string{rack, zone}
		return n
	}
	remote := existing(hoststate.BestEffort, "home")
	remote.Remote, remote.Existing.Follows = true, false
	r := newRig(t, nil, map[string]hoststate.VolumeRequest{"data": existing(hoststate.BestEffort, "home"), "remote": remote},
		in("home", "1", "x", 100), in("rack", "1", "x", 50), in("zone", "2", "x", 500), in("far", "3", "y", 5000),
		in("full", "1", "x", 1), node("unlabelled", 5000))
	body := byName(pod("p", "data"), "rack", "zone", "far", "full", "unlabelled")
	assert.Equal(t, []string{"rack", "zone", "far", "unlabelled"}, r.filtered(body).NodeNames)
	assert.Equal(t, map[string]int{"rack": 8, "zone": 5, "far": 3, "unlabelled": 3}, r.scores(body))

	body = byName(pod("p", "remote"), "zone", "far", "full")
	assert.Equal(t, []string{"zone", "far", "full"}, r.filtered(body).NodeNames, "data that stays needs no room")
	assert.Equal(t, map[string]int{"full": 10, "zone": 6, "far": 3}, r.scores(body))
	r.bind("p", "zone", "remote")
	assert.Nil(t, r.scheduler.Known("uid-p"))
}

func TestAGuessOnlyRanksNodes(t *testing.T) {
	guess := existing(hoststate.BestEffort, "origin")
	guess.Advisory = true
	r := newRig(t, nil, map[string]hoststate.VolumeRequest{"data": guess}, node("origin", 1), node("roomy", 100), node("full", 1))
	body := byName(pod("p", "data"), "origin", "roomy", "full")
	assert.Equal(t, []string{"origin", "roomy", "full"}, r.filtered(body).NodeNames)
	assert.Equal(t, map[string]int{"origin": 8, "roomy": 6, "full": 1}, r.scores(body))
}
