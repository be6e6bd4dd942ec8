package extender

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

func threeNodes(t *testing.T) *rig {
	return newRig(t, nil, map[string]hoststate.VolumeRequest{
		"new": fresh(hoststate.StrictLocal, "new"), "other": fresh(hoststate.StrictLocal, "other"),
		"loose":      fresh(hoststate.BestEffort, "loose"),
		"replicated": existing(hoststate.BestEffort, "small", "one"), "pinned": existing(hoststate.StrictLocal, "small"),
	}, node("two", 50, 45), node("one", 70), node("small", 30, 30), node("diskless"))
}

func TestFilter(t *testing.T) {
	noRoom, worse := reasonByStage[filters.Capacity], reasonByStage[scheduler.StageLocality]
	for name, c := range map[string]struct {
		claims, offered, kept []string
		reasons               map[string]string
	}{
		"no claim": {nil, []string{"small", "stranger"}, []string{"small", "stranger"}, nil},
		"no node":  {[]string{"new"}, nil, []string{}, nil},
		"every replica": {[]string{"replicated"}, []string{"two", "one", "small"}, []string{"one", "small"},
			map[string]string{"two": worse}},
		"else room":       {[]string{"replicated"}, []string{"diskless", "two"}, []string{"two"}, map[string]string{"diskless": worse}},
		"else any":        {[]string{"loose"}, []string{"diskless", "small"}, []string{"diskless", "small"}, nil},
		"all with room":   {[]string{"new"}, []string{"two", "one", "small"}, []string{"two", "one"}, map[string]string{"small": noRoom}},
		"on single disks": {[]string{"new", "other"}, []string{"two", "one"}, []string{"two"}, map[string]string{"one": noRoom}},
		"refused": {[]string{"new"}, []string{"small", "stranger"}, []string{},
			map[string]string{"small": noRoom, "stranger": reasonUnknown}},
		"away from strict": {[]string{"pinned"}, []string{"one"}, []string{},
			map[string]string{"one": reasonByStage[filters.VolumeAffinity]}},
	} {
		t.Run(name, func(t *testing.T) {
			r := threeNodes(t)
			answer := r.filtered(byName(pod("p", c.claims...), c.offered...))
			assert.Equal(t, c.kept, answer.NodeNames)
			assert.Equal(t, fmt.Sprint(c.reasons), fmt.Sprint(answer.FailedAndUnresolvableNodes))
			assert.Nil(t, answer.Nodes)

			whole, want := []k.Object{}, []k.Object{}
			for _, name := range c.offered {
				whole = append(whole, k.Node(name))
			}
			for _, name := range c.kept {
				want = append(want, k.Node(name))
			}
			answer = r.filtered(toJSON(k.Map{"Pod": pod("p", c.claims...), "Nodes": k.Map{"metadata": k.Map{}, "items": whole},
				"NodeNames": nil}))
			assert.JSONEq(t, toJSON(want), toJSON(answer.Nodes.Items))
			assert.Nil(t, answer.NodeNames)
		})
	}
}

func TestARepeatReplacesTheHoldAndARefusalEndsIt(t *testing.T) {
	r := threeNodes(t)
	kept := func(name string, nodes ...string) []string {
		return r.filtered(byName(pod(name, "new"), nodes...)).NodeNames
	}
	assert.NotEmpty(t, kept("first", "one"))
	assert.NotEmpty(t, kept("first", "one"))
	assert.Empty(t, kept("second", "one"))
	assert.Empty(t, kept("first", "small"))
	assert.NotEmpty(t, kept("second", "one"))
}

func TestALargeRefusalStillHasItsReasons(t *testing.T) {
	offered := []string{"small"}
	for i := range alwaysExplained {
		offered = append(offered, fmt.Sprint("stranger-", i))
	}
	r := threeNodes(t)
	assert.Equal(t, reasonByStage[filters.Capacity], r.filtered(byName(pod("p", "new"), offered...)).FailedAndUnresolvableNodes["small"])
	assert.Equal(t, []string{"one"}, r.filtered(byName(pod("p", "new"), append(offered, "one")...)).NodeNames)
}

func TestWithoutHostStateOnlyPodsWithVolumesWait(t *testing.T) {
	r := newRig(t, nil, map[string]hoststate.VolumeRequest{"new": fresh(hoststate.BestEffort, "new")})
	assert.Equal(t, []string{"a"}, r.filtered(byName(pod("p"), "a")).NodeNames)
	assert.Equal(t, "Berth: the host state is not loaded yet", r.filtered(byName(pod("p", "new"), "a")).Error)
	assert.Equal(t, "Berth: unseen: not found", r.filtered(byName(pod("p", "unseen"), "a")).Error)
	assert.Equal(t, http.StatusServiceUnavailable, r.post("prioritize", byName(pod("p", "new"), "a")).Code)
	assert.Equal(t, http.StatusServiceUnavailable, r.post("preempt", toJSON(k.Map{"Pod": pod("p", "unseen")})).Code)
}

func TestPreemptAnswersBothFormsWithUIDs(t *testing.T) {
	r := threeNodes(t)
	meta := k.Map{"Pods": []k.Map{{"UID": "uid-victim"}}, "NumPDBViolations": 1}
	whole := k.Map{"Pods": []k.Object{pod("victim")}, "NumPDBViolations": 1}
	for key, victims := range map[string]k.Map{"NodeNameToMetaVictims": meta, "NodeNameToVictims": whole} {
		preempt := func(p k.Object) string {
			return r.post("preempt", toJSON(k.Map{"Pod": p, key: k.Map{"one": victims, "small": victims}})).Body.String()
		}
		assert.JSONEq(t, toJSON(k.Map{"NodeNameToMetaVictims": k.Map{"one": meta}}), preempt(pod("p", "new")))
		assert.JSONEq(t, toJSON(k.Map{"NodeNameToMetaVictims": k.Map{"one": meta, "small": meta}}), preempt(pod("p")))
		assert.JSONEq(t, `{"NodeNameToMetaVictims": {}}`, preempt(pod("p", "new", "other")))
	}
	assert.Zero(t, r.scheduler.Status().Claims)
}

func TestAPodIsWokenOnceAndOnlyByRoomThatItCanUse(t *testing.T) {
	r := threeNodes(t)
	look := func() []string {
		r.wakeWhatFits(t.Context())
		return r.woken
	}
	r.filtered(byName(pod("p", "new"), "small"))
	r.filtered(byName(pod("orphan", "other"), "small"))
	delete(r.claims, "other")
	assert.Empty(t, look(), "only nodes that were not offered have room")

	r.scheduler.Update(hoststate.Change{Hosts: []hoststate.HostUpdate{node("small", 40)}})
	r.wakeErr = errors.New("the API server is down")
	assert.Empty(t, look())
	r.wakeErr = nil
	assert.Equal(t, []string{"p"}, look())
	assert.Equal(t, []string{"p"}, look())
	assert.Empty(t, r.waiting.pods)
	assert.Zero(t, r.waiting.remembered)
}

func TestBadCalls(t *testing.T) {
	r := threeNodes(t)
	for body, want := range map[string]string{
		``:                                       "400 .*not an extender call",
		`{"NodeNames": []}`:                      "400 .*Pod: is required",
		`{"Pod": {}}`:                            "400 .*NodeNames: is required",
		`{"Pod": {}, "NodeNames": [1]}`:          "400 .*must be a string",
		`{"Pod": {}, "NodeNames": "a"}`:          "400 .*must be a list",
		`{"Pod": {}, "NodeNames": ["a"`:          "400 .*not an extender call",
		`{"Pod": {}, "Nodes": {"items": [{}]}}`:  `400 .*Nodes.items\[0\]`,
		`{"Pod": {}, "Nodes": {"items": null}}`:  "200 ",
		`{"pod": {}, "nodenames": [], "new": 1}`: "200 ",

		`{"Pod": {}, "NodeNames": [` + strings.Repeat(`"a",`, maxNodes) + `"a"]}`: "413 .*100000 nodes",
	} {
		answer := r.post("filter", body)
		assert.Regexp(t, want, fmt.Sprint(answer.Code, " ", answer.Body))
	}
	huge, answer := httptest.NewRequest(http.MethodPost, "/extender/filter", nil), httptest.NewRecorder()
	huge.ContentLength = maxBodyBytes + 1
	r.router.ServeHTTP(answer, huge)
	assert.Equal(t, http.StatusRequestEntityTooLarge, answer.Code)
}

func FuzzNamesAreReadAsAnyJSONDecoderWould(f *testing.F) {
	for _, seed := range []string{`["a","b"]`, `["a", "b"]`, `[""]`, `[]`, `["a\",\"b"]`, `["a",1,"b"]`, `[",",","]`, `["a",["b"],"c"]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got nameList
		var want []*string
		gotErr, wantErr := json.Unmarshal([]byte(text), &got), json.Unmarshal([]byte(text), &want)
		require.Equal(t, wantErr != nil || slices.Contains(want, nil), gotErr != nil)
		if gotErr == nil {
			require.Len(t, got, len(want))
			for i := range want {
				require.Equal(t, *want[i], got[i])
			}
		}
	})
}
