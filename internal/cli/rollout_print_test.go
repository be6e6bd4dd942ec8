package cli

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/rollout"
)

func TestLiveProgressTakesBackJustWhatItDrew(t *testing.T) {
	status := &rollout.Status{ID: "r", State: rollout.Running, Hosts: make([]rollout.HostStatus, 30)}
	status.Hosts[0].Event = "\x1b[2J" + strings.Repeat("long ", 30)
	var screen bytes.Buffer
	show := liveProgress(&screen, func() (int, int, error) { return 40, 10, nil })
	show(status)
	assert.Equal(t, 9, strings.Count(screen.String(), "\n"))
	assert.NotRegexp(t, `[^\n]{40}|\x1b`, screen.String())

	screen.Reset()
	status.State = rollout.Failed
	show(status)
	assert.True(t, strings.HasPrefix(screen.String(), "\x1b[9F\x1b[J"))
	assert.Equal(t, 33, strings.Count(screen.String(), "\n"), "the end is shown in full")
}

func TestTheHeadlineWordsEachState(t *testing.T) {
	for state, words := range map[rollout.State]string{
		rollout.Running: "is running", rollout.Succeeded: "has succeeded", rollout.Failed: "has failed",
		rollout.Cancelled: "is cancelled",
	} {
		var text bytes.Buffer
		printHeadline(&text, &rollout.Status{ID: "r", Action: rollout.Drain, State: state})
		assert.Contains(t, text.String(), "Rollout r (drain) "+words+". Done: 0/0.")
	}
}
