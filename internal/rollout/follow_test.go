package rollout_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/rollout"
)

const (
	// noticed is ample time for a change to be reported, judged and queued.
	noticed = 30 * time.Second
	// followed is that, and a migration.
	followed = 2 * time.Minute
)

// following has the servers db on a, and web on b. The group g has those that it is given.
func following(t *testing.T, policy string, members string) *followRig {
	r := newFollowRig(t, hosts(8192, "a", "b", "c", "d")+fmt.Sprintf(`server_groups: [{id: g, policy: %s, members: [%s]}]
volume_types:
  - {name: pinned, extra_specs: {volume_backend_name: other}}
  - {name: anywhere, extra_specs: {"berth:data_locality": disabled}}
`, policy, members), 5*time.Second)
	r.place("db", "a", nil)
	r.place("web", "b", nil)
	return r
}

func ungrouped(t *testing.T) *followRig { return following(t, "anti-affinity", "") }

func TestDataFollows(t *testing.T) {
	scenarios(t, map[string]func(*testing.T){
		"an attach, and then its server, which Berth never moves": func(t *testing.T) {
			r := ungrouped(t)
			r.attach("db", "v", 20, "c")
			wait(noticed)
			assert.Regexp(t, "^moving: in rollout .*: moving volume v from c@lvm#p to a@lvm#p", r.verdict("v"))
			r.assertMetrics(t, "berth_locality_moving_gigabytes", " 20")
			wait(followed)
			assert.Equal(t, []string{"a", "a", ""}, []string{r.where("db"), r.holder("v"), r.verdict("v")})
			r.moveByHand("db", "d")
			wait(followed)
			assert.Equal(t, []string{"v to a", "v to d"}, r.asked())
			repair := r.repairs()[0]
			assert.Equal(t, []any{rollout.Succeeded, rollout.FollowActor, "v"}, []any{repair.State, repair.CreatedBy, repair.Hosts[0].Name})
			r.assertMetrics(t, "berth_locality_moves_total", "{outcome=\"cancelled\"} 0\n"+
				"berth_locality_moves_total{outcome=\"failed\"} 0\nberth_locality_moves_total{outcome=\"moved\"} 2")
		},
		"only under move, and a change of policy drops what is queued": func(t *testing.T) {
			r := ungrouped(t)
			r.SetFollowPolicy(rollout.FollowPolicy{})
			r.attach("db", "v", 1, "c")
			r.attach("db", "w", 1, "c")
			wait(followed)
			assert.Empty(t, r.repairs())
			r.SetFollowPolicy(r.policy)
			wait(noticed)
			assert.Contains(t, r.verdict("w"), "another volume of its server is moving")
			r.SetFollowPolicy(rollout.FollowPolicy{})
			r.end(r.repairs()[0].ID, rollout.Succeeded)
			assert.Equal(t, []any{[]string{"v to a"}, ""}, []any{r.asked(), r.verdict("w")})
		},
		"in turn, so that small volumes do not starve a large one": func(t *testing.T) {
			r := ungrouped(t)
			r.place("app", "d", nil)
			r.attach("db", "z", 15, "c")
			wait(15 * time.Second)
			r.attach("web", "y", 15, "c")
			wait(15 * time.Second)
			r.attach("app", "x", 1, "c")
			wait(15 * time.Second)
			assert.Regexp(t, "^queued: .* 15 GB are moving, and locality.max_moving_gb is 20", r.verdict("x"))
			wait(2 * followed)
			assert.ElementsMatch(t, []string{"z to a", "y to b", "x to d"}, r.asked())
			assert.Len(t, r.repairs(), 1)
		},
		"through a crash and an outage, with one migration": func(t *testing.T) {
			r := ungrouped(t)
			r.attach("db", "v", 1, "c")
			wait(noticed)
			r.crash()
			r.setDown(true)
			wait(followed)
			r.setDown(false)
			r.end(r.repairs()[0].ID, rollout.Succeeded)
			assert.Equal(t, []string{"v to a"}, r.asked())
		},
		"but a move that failed during a crash is not asked for again at once": func(t *testing.T) {
			r := ungrouped(t)
			r.locked(func() { r.failing["v"] = true })
			r.attach("db", "v", 1, "c")
			wait(noticed)
			r.crash()
			wait(2 * followed)
			assert.Equal(t, []string{"v to a"}, r.asked())
			assert.Regexp(t, "^backoff: .* Cinder left volume v on c", r.verdict("v"))
		},
		"and one that a crash cut short before it began is judged again": func(t *testing.T) {
			r := ungrouped(t)
			r.asking = time.Minute
			r.attach("db", "v", 1, "c")
			wait(noticed)
			r.moveByHand("db", "b")
			r.crash()
			wait(2 * followed)
			assert.Equal(t, []string{"v to b"}, r.asked())
		},
		"only once the store has its move": func(t *testing.T) {
			r := ungrouped(t)
			r.setStoreDown(true)
			r.attach("db", "v", 1, "c")
			wait(followed)
			assert.Empty(t, r.asked())
			r.setStoreDown(false)
			wait(followed)
			assert.Equal(t, "a", r.holder("v"))
		},
		"unless what stops it came while it was queued": func(t *testing.T) {
			r := ungrouped(t)
			r.attach("db", "v", 1, "c")
			r.attach("db", "w", 1, "c")
			wait(noticed)
			r.locked(func() { r.volumes["w"].Stuck = "it has a snapshot" })
			assert.Equal(t, "was not moved: it has a snapshot", r.end(r.repairs()[0].ID, rollout.Succeeded).Hosts[1].Event)
			wait(noticed)
			assert.Equal(t, "unmovable: it has a snapshot", r.verdict("w"))
		},
		"and its repairs push out no operator's rollout": func(t *testing.T) {
			r := ungrouped(t)
			own := r.begin(maintain(1, "d"))
			r.end(own, rollout.Succeeded)
			r.copying = 0
			for i := range 105 {
				r.attach("db", fmt.Sprint("v", i), 0.1, "c")
				wait(noticed)
			}
			assert.Len(t, r.repairs(), 100)
			assert.Equal(t, rollout.Succeeded, r.status(own).State)
		},
	})
}

func TestAVolumeThatCannotFollowStaysAndSaysWhyOnce(t *testing.T) {
	cases := map[string]func(*testing.T){}
	for want, spoil := range map[string]func(*followRig, *rollout.Volume){
		"unmovable: it has a snapshot":                            func(_ *followRig, v *rollout.Volume) { v.Stuck = "it has a snapshot" },
		"unmovable: it is a multiattach volume":                   func(_ *followRig, v *rollout.Volume) { v.Multiattach = true },
		"unmovable: its server is SHUTOFF":                        func(r *followRig, _ *rollout.Volume) { r.stopped["db"] = true },
		"unmovable: Cinder does not list its pool":                func(_ *followRig, v *rollout.Volume) { v.Host = "c@dead#p" },
		"no-pool: .* a has no pool of the volume's type":          func(_ *followRig, v *rollout.Volume) { v.Type = "pinned" },
		"no-pool: .* a needs 101 GB in one pool":                  func(_ *followRig, v *rollout.Volume) { v.SizeGB = 101 },
		"too-large: it has 201 GB, and locality.max_moving_gb is": func(_ *followRig, v *rollout.Volume) { v.SizeGB = 201 },
		"disabled: ": func(_ *followRig, v *rollout.Volume) { v.Type = "anywhere" },
	} {
		cases[want] = func(t *testing.T) {
			r := ungrouped(t)
			r.SetFollowPolicy(rollout.FollowPolicy{Move: true, Budget: 1, MaxMovingGB: 200})
			r.attach("db", "v", 1, "c", func(v *rollout.Volume) { r.locked(func() { spoil(r, v) }) })
			wait(20 * time.Minute)
			assert.Regexp(t, "^"+want, r.verdict("v"))
			assert.Empty(t, r.repairs())
			assert.Equal(t, want != "disabled: ", r.logged("a volume stays away") == 1)

			r.locked(func() {
				v := r.volumes["v"]
				v.Stuck, v.Multiattach, v.Type, v.SizeGB, r.stopped["db"] = "", false, "", 1, false
			})
			wait(5*time.Minute + followed)
			assert.Equal(t, want != "unmovable: Cinder does not list its pool", r.holder("v") == "a")
		}
	}
	scenarios(t, cases)
}

func TestDataNeverFlaps(t *testing.T) {
	scenarios(t, map[string]func(*testing.T){
		"after a server that keeps moving": func(t *testing.T) {
			r := ungrouped(t)
			r.attach("db", "v", 1, "a")
			for _, host := range []string{"b", "a", "b"} {
				r.moveByHand("db", host)
				wait(followed)
				r.crash()
			}
			wait(noticed)
			assert.Regexp(t, "^backoff: .* moved again and again", r.verdict("v"))
			assert.Len(t, r.asked(), 2)
			wait(10 * time.Minute)
			assert.Equal(t, "b", r.holder("v"))
		},
		"when its migration keeps failing": func(t *testing.T) {
			r := ungrouped(t)
			r.locked(func() { r.failing["v"] = true })
			r.attach("db", "v", 1, "c")
			for range 6 {
				wait(10 * time.Minute)
				r.failOver()
			}
			wait(noticed)
			assert.Len(t, r.asked(), 3, "at once, and after pauses of 10 and 20 minutes")
			assert.Regexp(t, "^backoff: .* its last move failed: Cinder left it on c", r.verdict("v"))
			assert.Equal(t, rollout.Failed, r.repairs()[0].State)
		},
		"back from where an operator put it, until its server moves": func(t *testing.T) {
			r := ungrouped(t)
			r.attach("db", "v", 1, "a")
			wait(noticed)
			r.migrateByHand("v", "c")
			wait(noticed)
			r.stop()
			wait(30 * 24 * time.Hour)
			r.boot()
			wait(followed)
			assert.Equal(t, "overridden: someone migrated it to c@lvm#p while its server was on a", r.verdict("v"))
			r.moveByHand("db", "b")
			wait(followed)
			assert.Equal(t, []string{"v to b"}, r.asked())
		},
		"back from where an operator returned it while Berth was down": func(t *testing.T) {
			r := ungrouped(t)
			r.attach("db", "v", 1, "c")
			wait(followed)
			r.stop()
			require.True(t, r.migrateByHand("v", "c"))
			r.boot()
			wait(followed)
			assert.Regexp(t, "^overridden: ", r.verdict("v"))
		},
		"but follows a server that moved during its migration": func(t *testing.T) {
			r := ungrouped(t)
			r.attach("db", "v", 1, "c")
			wait(noticed)
			r.moveByHand("db", "b")
			wait(2 * followed)
			assert.Equal(t, []string{"v to a", "v to b"}, r.asked())
		},
		"into a repair that was paused, or cancelled": func(t *testing.T) {
			r := ungrouped(t)
			r.attach("db", "v", 1, "c")
			r.attach("db", "w", 1, "c")
			wait(noticed)
			id := r.repairs()[0].ID
			r.must(r.Pause, id)
			r.attach("web", "x", 1, "c")
			wait(time.Hour)
			assert.Regexp(t, "^queued: .*paused", r.verdict("x"))
			r.must(r.Cancel, id)
			r.crash()
			wait(followed)
			assert.Equal(t, []string{"v to a"}, r.asked())
			assert.Equal(t, "overridden: its move was cancelled with rollout "+id, r.verdict("w"))
			r.attach("web", "y", 1, "c")
			wait(followed)
			assert.Equal(t, []string{"v to a", "y to b"}, r.asked())
		},
		"and its history is forgotten in time": func(t *testing.T) {
			r := ungrouped(t)
			r.attach("db", "v", 1, "c")
			wait(followed)
			stored := func() int {
				delta, err := r.journal.Changes(t.Context(), "volume-follows", 0)
				require.NoError(t, err)
				rows := map[string]bool{}
				for _, change := range delta.Changes {
					if rows[change.Key] = true; change.Value == nil {
						delete(rows, change.Key)
					}
				}
				return len(rows)
			}
			assert.Equal(t, 1, stored())
			r.stop()
			wait(25 * time.Hour)
			r.boot()
			wait(noticed)
			assert.Zero(t, stored())
		},
	})
}

func TestDataThatFollowsGivesWayToRollouts(t *testing.T) {
	outage := func(action rollout.Action, hosts ...string) rollout.Spec {
		return rollout.Spec{Action: action, Hosts: hosts, SoleCopy: rollout.AcceptOutage}
	}
	scenarios(t, map[string]func(*testing.T){
		"that bring the server back": func(t *testing.T) {
			r := ungrouped(t)
			r.attach("db", "v", 1, "a")
			id := r.begin(outage(rollout.Maintain, "a"))
			wait(noticed)
			assert.Equal(t, "rollout: a is in rollout "+id, r.verdict("v"))
			r.end(id, rollout.Succeeded)
			wait(followed)
			assert.Equal(t, "a", r.where("db"))
			assert.Empty(t, r.repairs())
		},
		"that will once the host is restored, unless it is enabled by hand": func(t *testing.T) {
			r := ungrouped(t)
			r.attach("db", "v", 1, "a")
			r.end(r.begin(outage(rollout.Drain, "a")), rollout.Succeeded)
			wait(followed)
			assert.Regexp(t, "^rollout: .* has left a out of service", r.verdict("v"))
			r.setHost("a", "")
			wait(followed)
			assert.Equal(t, r.where("db"), r.holder("v"))
		},
		"whose budget it shares, and whose hosts go first": func(t *testing.T) {
			r := newFollowRig(t, hosts(8192, "a", "b", "c", "d", "e"), 5*time.Second)
			r.place("db", "a", nil)
			r.attach("db", "v", 1, "b")
			r.attach("db", "w", 1, "b")
			wait(noticed)
			id := r.begin(maintain(1, "d", "e"))
			assert.Equal(t, "1 of 1 slots in use, held by v", r.status(id).Hosts[0].Event)
			wait(followed)
			assert.Regexp(t, "^queued: .* 1 of 1 slots in use, held by e", r.verdict("w"))
			r.end(id, rollout.Succeeded)
			wait(followed)
			assert.Equal(t, "a", r.holder("w"))
		},
	})
}

func TestAnAntiAffinityGroupKeepsItsDataApart(t *testing.T) {
	drain := rollout.Spec{Action: rollout.Drain, Hosts: []string{"d"}, SoleCopy: rollout.Migrate}
	// apart has db on a with its data on d, and web on b with its data on a.
	apart := func(t *testing.T, policy string) *followRig {
		r := following(t, policy, "db, web")
		r.SetFollowPolicy(rollout.FollowPolicy{})
		r.attach("db", "v", 1, "d")
		r.attach("web", "w", 1, "a", func(v *rollout.Volume) { v.Stuck = "it has a snapshot" })
		return r
	}
	scenarios(t, map[string]func(*testing.T){
		"a volume follows only once the other's has left": func(t *testing.T) {
			r := apart(t, "soft-anti-affinity")
			r.SetFollowPolicy(r.policy)
			wait(followed)
			assert.Regexp(t, "^anti-affinity: a holds a volume of web", r.verdict("v"))
			r.locked(func() { r.volumes["w"].Stuck = "" })
			wait(15 * time.Minute)
			assert.Equal(t, []string{"w to b", "v to a"}, r.asked())
		},
		"of two members on one host, one gets its data": func(t *testing.T) {
			r := following(t, "soft-anti-affinity", "db, twin")
			r.place("twin", "a", nil)
			r.attach("db", "v", 1, "c")
			r.attach("twin", "w", 1, "d")
			wait(2 * followed)
			assert.Len(t, r.asked(), 1)
		},
		"a drain passes over the server's host, as planned": func(t *testing.T) {
			r := apart(t, "anti-affinity")
			assert.Equal(t, []string{"volume v from d@lvm#p to b@lvm#p"}, words(r.plan(drain).Waves[0].Moves))
			r.end(r.begin(drain), rollout.Succeeded)
			assert.Equal(t, "b", r.holder("v"))
		},
		"unless no other will do": func(t *testing.T) {
			r := apart(t, "anti-affinity")
			r.setHost("b", "broken")
			r.setHost("c", "broken")
			wait(noticed)
			r.end(r.begin(drain), rollout.Succeeded)
			assert.Equal(t, "a", r.holder("v"))
		},
		"or the group is for affinity": func(t *testing.T) {
			assert.Equal(t, []string{"volume v from d@lvm#p to a@lvm#p"}, words(apart(t, "soft-affinity").plan(drain).Waves[0].Moves))
		},
		"a repair moves the server instead, though that copies more": func(t *testing.T) {
			r := apart(t, "anti-affinity")
			r.locked(func() { r.volumes["v"].SizeGB = 0.5 })
			repair := rollout.Spec{Action: rollout.Repair, Servers: []string{"db"}}
			assert.Equal(t, []string{"server db from a to d"}, words(r.plan(repair).Waves[0].Moves))
		},
	})
}
