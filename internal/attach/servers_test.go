package attach

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/v1"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// fakeNova has one server. Like Nova, it answers first and works for a while after.
type fakeNova struct {
	Cinder
	mu       sync.Mutex
	mappings map[string]*fakeMapping
	begun    []string
}

type fakeMapping struct {
	tag       string
	detaching bool
	doneAt    time.Time
}

// reader is a token that sees everything and may change nothing.
const reader = "colleague"

func (f *fakeNova) status(volume string) string {
	switch m := f.mappings[volume]; {
	case m == nil:
	case time.Now().Before(m.doneAt):
		return map[bool]string{false: "attaching", true: "detaching"}[m.detaching]
	case !m.detaching:
		return "in-use"
	}
	delete(f.mappings, volume)
	return "available"
}

func (f *fakeNova) Volume(_ context.Context, _ Caller, id string) (Volume, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if id == unknown {
		return Volume{}, errMissing
	}
	return Volume{Status: f.status(id)}, nil
}

func (f *fakeNova) Call(_ context.Context, request *Request, method, volume string, body []byte) (*Reply, error) {
	time.Sleep(200 * time.Millisecond)
	f.mu.Lock()
	defer f.mu.Unlock()
	var asked struct {
		VolumeAttachment struct{ VolumeID, Tag string }
	}
	if method == http.MethodPost && json.Unmarshal(body, &asked) == nil {
		volume = asked.VolumeAttachment.VolumeID
	}
	refuse := func(status int, text string) (*Reply, error) {
		return &Reply{Status: status, Body: fmt.Appendf(nil, `{"fault": {"message": %q}}`, text)}, nil
	}
	switch status := f.status(volume); {
	case request.Caller.Token == stranger:
		return refuse(404, "Instance could not be found.")
	case request.Caller.Token == reader && method != http.MethodGet:
		return refuse(403, "Policy doesn't allow it.")
	case volume == unknown || volume == uuid.Nil.String():
		return refuse(404, "Volume "+volume+" could not be found.")
	case method == http.MethodPost && status != "available":
		return refuse(400, "Invalid volume: volume is already attached to instances")
	case method == http.MethodPost:
		f.mappings[volume] = &fakeMapping{tag: asked.VolumeAttachment.Tag, doneAt: time.Now().Add(time.Second)}
		f.begun = append(f.begun, "+"+volume)
	case status == "available":
		return refuse(404, "Instance is not attached to volume")
	case method == http.MethodDelete && status != "in-use":
		return refuse(400, "Invalid volume: Unable to detach volume.")
	case method == http.MethodDelete:
		f.mappings[volume].detaching, f.mappings[volume].doneAt = true, time.Now().Add(time.Second)
		f.begun = append(f.begun, "-"+volume)
		return &Reply{Status: 202}, nil
	}
	return &Reply{Status: 200, Body: fmt.Appendf(nil, `{"volumeAttachment": {"device": "/dev/%s", "tag": %q}}`, volume,
		f.mappings[volume].tag)}, nil
}

// throughNova makes the rig's target a server, with the mode as the tag.
type throughNova struct{ Servers }

func (e throughNova) Execute(ctx context.Context, target string, steps []*Step) {
	for _, step := range steps {
		for _, s := range append(slices.Clone(step.Undone), step) {
			s.Nova.Fields = map[string]json.RawMessage{"tag": fmt.Appendf(nil, "%q", s.Options.Mode)}
		}
	}
	e.Servers.Execute(ctx, target, steps)
}

func newFakeNova() (*fakeNova, func(*rig)) {
	nova := &fakeNova{mappings: map[string]*fakeMapping{}}
	return nova, func(r *rig) {
		r.options.Executors[Node] = throughNova{Servers{Nova: nova, Cinder: nova, Log: r.options.Log}}
	}
}

func TestThroughNova(t *testing.T) {
	for requests, c := range map[string]struct{ results, begun string }{
		"+b,+a,+b,+a other":  {"ok,ok,repeat,already", "+b,+a"},
		"+a,+a ro":           {"ok,refused 400", "+a"},
		"+a,+a colleague":    {"ok,refused 403", "+a"},
		"+a,-a other":        {"undone,already", ""},
		"+a colleague,-a":    {"refused 403,refused 404", ""},
		"+a,-a colleague":    {"ok,refused 403", "+a"},
		"+unknown,-unknown":  {"refused 404,refused 404", ""},
		"-first,-first late": {"ok,already", "-first"},
		"-first,+first":      {"ok,ok", "-first,+first"},
	} {
		t.Run(requests, func(t *testing.T) {
			nova, use := newFakeNova()
			withRig(t, func(t *testing.T, r *rig) {
				ids := r.send(strings.Split("+first,"+requests, ",")...)
				assert.Equal(t, c.results, strings.Join(r.results(ids[1:]...), ","))
				assert.Equal(t, c.begun, strings.Join(nova.begun[1:], ","))
			}, use)
		})
	}
}

func TestAMergedSequenceThroughNovaEndsAsIfRunOneByOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bursts := anyBursts.Draw(t, "bursts")
		rapid.SyncTest(t, func(t *rapid.T) {
			nova, use := newFakeNova()
			r := newRig(t, use)
			defer r.stop()
			var ids, allowed []string
			for _, burst := range bursts {
				burst = slices.DeleteFunc(slices.Clone(burst),
					func(text string) bool { return strings.Contains(text, unreachable) })
				ids = append(ids, r.send(burst...)...)
				allowed = append(allowed,
					slices.DeleteFunc(burst, func(text string) bool { return strings.Contains(text, reader) })...)
				time.Sleep(1100 * time.Millisecond)
			}
			r.await(ids...)
			tags := map[string]string{}
			for volume, mapping := range nova.mappings {
				if !mapping.detaching {
					tags[volume] = mapping.tag
				}
			}
			require.Equal(t, oneByOne([][]string{allowed}), tags)
		})
	})
}

func TestAStandInHasTheFieldsOfItsMicroversion(t *testing.T) {
	request := &Request{Target: Target{Server, "s"}, Action: Attach, VolumeID: "v", Nova: NovaCall{
		Version: 69, Fields: map[string]json.RawMessage{"tag": []byte(`"data"`), "delete_on_termination": []byte(`"Yes"`)},
	}}
	const common = `{"volumeAttachment": {"id": "v", "volumeId": "v", "serverId": "s", "device": `
	assert.JSONEq(t, common+`null}}`, string(StandIn(request, "").Body))
	request.Nova.Version = 79
	assert.JSONEq(t, common+`"/dev/vdb", "tag": "data", "delete_on_termination": true}}`,
		string(StandIn(request, "/dev/vdb").Body))
}

func TestAnAsynchronousAttachIsRunSynchronouslyAndAnsweredWithoutABody(t *testing.T) {
	request := &Request{Target: Target{Server, "s"}, Action: Attach, VolumeID: "v", Nova: NovaCall{
		Version: 104, Fields: map[string]json.RawMessage{"tag": []byte(`"data"`)},
	}}
	assert.EqualValues(t, 100, request.synchronous().Nova.Version)
	for sent, answered := range map[int]int{200: 202, 409: 409} {
		reply := (&Reply{Status: sent, Header: http.Header{}, Body: []byte("{}")}).As(request)
		assert.Equal(t, answered, reply.Status)
		assert.Equal(t, sent == 200, reply.Body == nil)
		assert.Equal(t, "compute 2.104", reply.Header.Get("OpenStack-API-Version"))
	}

	request.Nova.Fields["newer"] = []byte("1")
	assert.EqualValues(t, 104, request.synchronous().Nova.Version, "only that microversion may know the field")
}
