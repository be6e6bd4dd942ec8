//go:build browser

package browser

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/test/berthtest"
)

// heldHook serves a hook that answers once it is released. It fails, in markup, if its input has the text.
func heldHook(t *testing.T, failsFor string) (url string, release func()) {
	released := make(chan struct{})
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		input, _ := io.ReadAll(r.Body)
		select {
		case <-released:
		case <-r.Context().Done():
		}
		if strings.Contains(string(input), failsFor) {
			http.Error(w, markup, http.StatusBadRequest)
		}
	}))
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(hook.Close)
	t.Cleanup(release)
	return hook.URL, release
}

func TestRolloutsAreLive(t *testing.T) {
	const panel = "[aria-label='Chosen rollout']"
	hook, release := heldHook(t, "node35")
	berth := berthtest.NewServer(t)
	berth.Config["rollout.hook"] = hook
	p := open(t, berth, "attachments")
	p.sees("main", "No attach queues")
	p.visit("rollouts")
	p.sees("main", "No rollouts")

	berth.Client().Must(t, http.MethodPost, "/v1/rollouts", `{"action": "add", "hosts": ["node12"]}`, nil)
	p.refresh()
	p.sees("main", "Add 1 host unapproved", "Nothing happens until")
	var started struct{ ID string }
	berth.Client().Must(t, http.MethodPost, "/v1/rollouts", object{
		"action": "maintain", "hosts": []string{"node11", "node23", "node35"}, "budget": 2, "unmovable": "accept-outage", "approved": true,
	}, &started)
	p.sees(panel, "Maintain 3 hosts") // It has turned to the new one.
	p.follow("Add 1 host")
	p.sees(panel, "Add 1 host")
	p.follow("Maintain 3 hosts")
	assert.Equal(t, "rollouts?id="+started.ID, p.address())
	p.back()
	p.sees(panel, "Add 1 host")
	p.visit("rollouts?id=gone")
	p.sees(panel, "There is no such rollout")
	p.visit("rollouts?id=" + started.ID)
	p.sees("main", "2 of 2 slots taken", "node11 Posting", "node35 AwaitingSlot")
	p.screenshot("rollouts")
	berth.Client().Must(t, http.MethodPost, "/v1/rollouts/"+started.ID+"/pause", nil, nil)
	p.refresh()
	p.sees("main", "Maintain 3 hosts paused", "until this rollout is resumed", "paused by operator")
	berth.Client().Must(t, http.MethodPost, "/v1/rollouts/"+started.ID+"/resume", nil, nil)

	release()
	p.sees("main", "Maintain 3 hosts failed", "2 done 1 failed", "node35 Failed")
	p.sees("pre", markup)
	p.lacks(panel, "slots")
	p.lacks(panel, "paused;")
}

func TestACancelledRolloutWaitsForNothing(t *testing.T) {
	const panel = "[aria-label='Chosen rollout']"
	hook, release := heldHook(t, "no host")
	berth := berthtest.NewServer(t)
	berth.Config["rollout.hook"] = hook
	berth.Start(t)
	var started struct{ ID string }
	berth.Client().Must(t, http.MethodPost, "/v1/rollouts", object{"action": "maintain", "hosts": []string{"node31", "node32"}, "approved": true}, &started)
	p := open(t, berth, "rollouts")
	p.sees(panel, "node31 Posting", "held by node31")
	berth.Client().Must(t, http.MethodPost, "/v1/rollouts/"+started.ID+"/cancel", nil, nil)
	release()
	p.sees(panel, "Maintain 2 hosts cancelled", "node32 Cancelled")
	p.screenshot("cancelled")
	for _, outdated := range []string{"held by", "running the", "It ends as"} {
		assert.NotContains(t, p.text(panel), outdated)
	}
}
