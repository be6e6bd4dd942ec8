package rollout_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/scheduler"
)

// scenarios runs each on a fake clock of its own.
func scenarios(t *testing.T, cases map[string]func(*testing.T)) {
	for name, run := range cases {
		t.Run(name, func(t *testing.T) { synctest.Test(t, run) })
	}
}

func TestSlots(t *testing.T) {
	scenarios(t, map[string]func(*testing.T){
		"the groups of a rollout hold nobody back once it has ended": func(t *testing.T) {
			r := newRig(t, hosts(1024, "a", "b", "c", "x")).boot()
			first := maintain(2, "x")
			first.Quorum = map[string][]string{"db": {"a", "b"}}
			ends := r.begin(first)
			wait(20 * time.Second)
			id := r.begin(maintain(2, "a", "b", "c"))
			r.end(ends, rollout.Succeeded)
			assert.Equal(t, []string{"a", "b"}, r.slots(id))
		},
		"a host walks the steps, and a waiting one is told who has the slots": func(t *testing.T) {
			r := newRig(t, hosts(1024, "a, enabled: false, hypervisor_hostname: a.example", "b, enabled: false", "c")).boot()
			id := r.begin(rollout.Spec{Action: rollout.Add, Hosts: []string{"c", "b", "a", "b"}})
			status := r.status(id)
			assert.Equal(t, []rollout.Slot{{Host: "a", Node: "a.example", TakenAt: status.CreatedAt}}, status.Slots)
			assert.Equal(t, "1 of 1 slots in use, held by a", status.Hosts[1].Event)
			assert.Contains(t, status.Hosts[2].Event, "in service already")
			var steps []rollout.Step
			for _, event := range r.end(id, rollout.Succeeded).Hosts[1].Events {
				steps = append(steps, event.Step)
			}
			assert.Equal(t, []rollout.Step{"CheckingHost", "CheckingConfig", "AwaitingSlot", "Posting", "Resolving", "Succeeded"},
				slices.Compact(steps))
		},
		"a machine takes one slot, and is closed before its first hook": func(t *testing.T) {
			r := newRig(t, hosts(1024, "a1", "a2", "b", "c")+
				"aggregates: [{name: a, hosts: [a1, a2], metadata: {'berth:machine': a}}]").boot()
			assert.Contains(t, r.end(r.begin(maintain(1, "a1")), rollout.Failed).Hosts[0].Error, "a2 is enabled and on the same machine")
			id := r.begin(maintain(2, "a1", "a2", "b", "c"))
			assert.Equal(t, []string{"a", "b"}, r.slots(id))
			assert.False(t, r.enabled("a2"))
			status := r.end(id, rollout.Succeeded)
			assert.Equal(t, []string{"output of a1", "output of a2"},
				[]string{status.Hosts[0].Hooks[0].Output, status.Hosts[1].Hooks[0].Output})
		},
		"a host waits four hours for a member that is down": func(t *testing.T) {
			r := newRig(t, hosts(1024, "a", "b, up: false, enabled: false")).boot()
			spec := maintain(1, "a")
			spec.Quorum = map[string][]string{"db": {"a", "b", "not-a-compute-host"}}
			status := r.end(r.begin(spec), rollout.Failed)
			assert.Equal(t, "no slot within 4h0m0s: b, of the quorum group db, is down; 0 of 1 slots in use", status.Hosts[0].Error)
			assert.InDelta(t, 4*time.Hour, status.EndedAt.Sub(status.CreatedAt), float64(poll))
		},
		"members that are yet to be added are not down": func(t *testing.T) {
			r := newRig(t, hosts(1024, "a, up: false, enabled: false", "b, up: false, enabled: false")).boot()
			id := r.begin(rollout.Spec{Action: rollout.Add, Hosts: []string{"a", "b"}, Budget: new(2),
				Quorum: map[string][]string{"db": {"a", "b"}}})
			assert.Equal(t, []string{"a"}, r.slots(id))
			r.end(id, rollout.Succeeded)
		},
		"a failed member holds its group back until it is mended": func(t *testing.T) {
			r := newRig(t, hosts(1024, "a", "b")+"aggregates: [{name: db, hosts: [a, b], metadata: {'berth:quorum': db}}]")
			r.hook = hookFunc(func(context.Context, hookCall) error { return errors.New("exit status 3") })
			assert.Equal(t, "exit status 3", r.boot().end(r.begin(maintain(1, "a")), rollout.Failed).Hosts[0].Error)
			r.hook = hookFunc(func(context.Context, hookCall) error { return nil })
			id := r.boot().begin(maintain(1, "b"))
			assert.Contains(t, r.status(id).Hosts[0].Event, "a, of the quorum group db, is down")
			r.end(r.begin(maintain(1, "a")), rollout.Succeeded)
			r.end(id, rollout.Succeeded)
		},
		"an edit of the file overrides what a rollout has switched": func(t *testing.T) {
			r := newRig(t, hosts(1024, "a, enabled: false")).boot()
			r.end(r.begin(rollout.Spec{Action: rollout.Add, Hosts: []string{"a"}}), rollout.Succeeded)
			assert.True(t, r.boot().enabled("a"))
			for _, enabled := range []bool{true, false} {
				r.stop()
				r.inv.Cloud.Hosts[0].Enabled = enabled
				assert.Equal(t, enabled, r.boot().enabled("a"))
			}
		},
		"only so many ended rollouts are kept": func(t *testing.T) {
			r := newRig(t, hosts(1024, "a")).boot()
			var ids []string
			for range 102 {
				ids = append(ids, r.begin(rollout.Spec{Action: rollout.Add, Hosts: []string{"a"}}))
			}
			list, err := r.boot().List(t.Context())
			require.NoError(t, err)
			require.Len(t, list, 100)
			assert.Equal(t, []string{ids[101], ids[2]}, []string{list[0].ID, list[99].ID})
		},
	})
}

func TestBadRequestsAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, hosts(1024, "a", "b")).boot()
		for document, message := range map[string]string{
			`{"hosts": ["a"]}`:                                                      "action: must be one of",
			`{"action": "add"}`:                                                     "hosts: name at least one",
			`{"action": "add", "hosts": ["z"]}`:                                     "there is no host z",
			`{"action": "add", "hosts": ["-rf"]}`:                                   `"-rf" is not a name`,
			`{"action": "add", "hosts": ["a; b"]}`:                                  "is not a name",
			`{"action": "add", "hosts": ["a"], "budget": 0}`:                        "budget: must be between 1 and 1000",
			`{"action": "add", "hosts": ["a"], "slot_timeout": "4"}`:                "slot_timeout: must be",
			`{"action": "add", "sets": {"x": ["a"], "y": ["a"]}}`:                   `"a" is in both x and y`,
			`{"action": "maintain", "hosts": ["a"], "sole_copy": "migrate"}`:        "only OpenStack",
			`{"action": "maintain", "hosts": ["a"], "quorum_labels": ["a=b"]}`:      "keys of pod labels",
			`{"action": "drain", "hosts": ["a"], "choices": {"vm": "shutdown"}}`:    "choices: only OpenStack's servers",
			`{"action": "drain", "hosts": ["a"], "choices": {"vm": "skip"}}`:        `choices["vm"]: must be one of`,
			`{"action": "drain", "hosts": ["a"], "detached": "force"}`:              "detached: must be one of",
			`{"action": "drain", "hosts": ["a"], "moves_per_host": 65}`:             "between 1 and 64",
			`{"action": "drain", "hosts": ["a"], "join": true}`:                     "is not for the action drain",
			`{"action": "add", "hosts": [` + strings.Repeat(`"a",`, 1000) + `"a"]}`: "the limit is 1000",
		} {
			var spec rollout.Spec
			require.NoError(t, json.Unmarshal([]byte(document), &spec))
			_, err := r.Start(t.Context(), spec)
			assert.ErrorContains(t, err, message)
			assert.Equal(t, scheduler.BadRequest, scheduler.CodeOf(err))
		}
		id := r.begin(maintain(1, "a"))
		_, err := r.Start(t.Context(), maintain(1, "a", "b"))
		assert.ErrorContains(t, err, "a is in rollout "+id)
		r.end(id, rollout.Succeeded)
		_, err = r.Cancel(t.Context(), id)
		assert.Equal(t, scheduler.Conflict, scheduler.CodeOf(err))
	})
}
