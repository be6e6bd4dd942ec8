package attach

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/support/hook"
)

func (r *rig) failOnce(at string, err error) {
	r.setFault(func(call string) (failure error) {
		if call == at {
			failure, err = err, nil
		}
		return failure
	})
}

func TestAFailedCallIsRolledBackOrSeenThrough(t *testing.T) {
	broken := failuref(http.StatusInternalServerError, codeRefused, "the driver failed")
	for _, c := range []struct {
		request, at string
		err         error
		result      string
		volumes     int
	}{
		{"+new", "before create", errNoAnswer, "unavailable 503", 1},
		{"+new", "after create", errNoAnswer, "unavailable 503", 1},
		{"+new", "after create", broken, "refused 500", 1},
		{"+new", "after hook", hook.ErrTimeout, "hook_failed 502", 1},
		{"+new", "before complete", broken, "refused 500", 1},
		{"+new", "after complete", errNoAnswer, "unavailable 503", 1},
		{"-old", "before volume", errNoAnswer, "unavailable 503", 1},
		{"-old", "after hook", hook.ErrTimeout, "hook_failed 502", 1},
		{"-old", "before delete", errNoAnswer, "unavailable 503", 0},
		{"-old", "after delete", errNoAnswer, "unavailable 503", 0},
	} {
		t.Run(c.request+" "+c.at, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				r.await(r.send("+old")...)
				r.failOnce(c.at, c.err)
				assert.Equal(t, []string{c.result}, r.results(r.send(c.request)...))
				assert.Len(t, r.settled(), c.volumes)
				assert.Equal(t, Succeeded, r.await(r.send(c.request)...)[0].State, "a retry")
			})
		})
	}
}

func TestACreateThatLandsLateIsDeletedAndAnothersIsNot(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.failOnce("before create", errNoAnswer)
		id := r.await(r.send("+a")...)[0].ID
		time.Sleep(createWindow / 2)
		require.NoError(t, r.do(t.Context(), "land", func() error {
			r.attachments["late"] = &fakeAttachment{"a", id, "rw", "reserved"}
			r.attachments["foreign"] = &fakeAttachment{"a", "", "rw", "reserved"}
			return nil
		}))
		time.Sleep(2 * createWindow)
		_, err := r.Attachment(t.Context(), "late")
		require.ErrorIs(t, err, errMissing)
		_, err = r.Attachment(t.Context(), "foreign")
		require.NoError(t, err)
	})
}

func TestDetachAndAttachOfAHeldVolume(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		assert.Equal(t, []string{"ok", "undone", "already"}, r.results(r.send("+a", "-a", "+a")...))
		assert.Len(t, r.hookCalls, 1)
		assert.Equal(t, []string{"ok", "conflict 409", "ok", "ok"}, r.results(r.send("+b", "+a ro", "-b", "+b ro")...))
		assert.Equal(t, map[string]string{"a": "rw", "b": "ro"}, r.settled())
	})
}

func TestAnAttachmentThatSomeoneDeletedIsMadeAgainOrLetGo(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		for _, o := range r.await(r.send("+a", "+b")...) {
			require.NoError(t, r.Delete(t.Context(), o.AttachmentID))
		}
		assert.Equal(t, []string{"ok", "ok"}, r.results(r.send("+a", "-b")...))
		assert.Equal(t, map[string]string{"a": "rw"}, r.settled())
	})
}

type fixedHook hook.Result

func (f fixedHook) Run(context.Context, hook.Call) (hook.Result, error) { return hook.Result(f), nil }

func TestAnUnclearAnswerIsAFailureThatSaysWhy(t *testing.T) {
	for answer, words := range map[string]string{
		``:                       "not JSON of the form",
		`done`:                   "the cause",
		`{}`:                     `no "ok"`,
		`{"volumes": {"a": {}}}`: `no "ok"`,
		`{"volumes": {"a": {"ok": false, "error": "no path"}}}`: "no path",
	} {
		withRig(t, func(t *testing.T, r *rig) {
			assert.ErrorContains(t, r.await(r.send("+a")...)[0].Error, words)
			assert.Empty(t, r.settled())
		}, func(r *rig) {
			r.nodes.Hook = fixedHook{Answer: []byte(answer), Output: strings.Repeat("x", 5000) + "the cause"}
		})
	}
}
