//go:build openstack

package attach_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/attach"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func attachmentsPath(server string) string { return "/servers/" + server + "/os-volume_attachments" }

func attachBody(volume string) object { return object{"volumeAttachment": object{"volumeId": volume}} }

func newServer(t testing.TB, env *cloudtest.Env) string {
	t.Helper()
	return env.AwaitActive(t, env.Boot("web").Create(t, env.Member.Nova)).ID
}

func listOperations(t *testing.T, env *cloudtest.Env, berth *cloudtest.Berth) (all []attach.Operation) {
	t.Helper()
	berth.V1(env.Admin).Call(t, http.MethodGet, operations, nil).Expect(t, http.StatusOK).DecodeKey(t, "operations", &all)
	return all
}

// actionsOn counts what Nova has really begun on a server.
func actionsOn(t *testing.T, env *cloudtest.Env, server, action string) int {
	t.Helper()
	return strings.Count(env.Member.Nova.Call(t, http.MethodGet, "/servers/"+server+"/os-instance-actions", nil).String(), `"`+action+`"`)
}

func TestTheOpenStackCommandAddsAndRemovesAVolume(t *testing.T) {
	env := cloudtest.New(t)
	berth, server, volume := env.StartBerth(t, nil), newServer(t, env), newVolumes(t, env, 1)[0]
	openstack := env.Member.CLI(t, berth.Region(t))
	for _, step := range []struct{ verb, status string }{{"add", "in-use"}, {"add", "in-use"}, {"remove", "available"}} {
		_, err := openstack("server", step.verb, "volume", server, volume)
		require.NoError(t, err)
		awaitVolumes(t, env, step.status, volume)
	}
	all := listOperations(t, env, berth)
	require.Len(t, all, 3)
	assert.Equal(t, attach.Already, all[1].Saved)
}

func TestABurstAttachesEachGoodVolumeOnce(t *testing.T) {
	env := cloudtest.New(t)
	berth, server, volumes := env.StartBerth(t, nil), newServer(t, env), newVolumes(t, env, 5)
	clients := []berthtest.Client{berth.Nova(env.Member), berth.Nova(env.Member.SignInAgain(t))}
	asked := slices.Concat(volumes, volumes, []string{unknownVolume}, volumes)

	answers := make([]berthtest.Response, len(asked))
	require.NoError(t, berthtest.Parallel(len(asked), len(asked), func(i int) (err error) {
		answers[i], err = clients[i%2].Do(http.MethodPost, attachmentsPath(server), attachBody(asked[i]))
		return err
	}))
	bodies := map[string]string{}
	for i, answer := range answers {
		if asked[i] == unknownVolume {
			assert.Contains(t, answer.Expect(t, http.StatusNotFound).String(), "itemNotFound")
			continue
		}
		if answer.Expect(t, http.StatusOK); bodies[asked[i]] == "" {
			bodies[asked[i]] = string(answer.Body)
		}
		assert.JSONEq(t, bodies[asked[i]], string(answer.Body), "a repeat gets Nova's own answer")
	}
	assertCinderHasOnly(t, env, volumes, volumes)
	assert.Equal(t, len(volumes), actionsOn(t, env, server, "attach_volume"))

	var devices []string
	for _, operation := range listOperations(t, env, berth) {
		if operation.Error == nil && !slices.Contains(devices, operation.Device) {
			devices = append(devices, operation.Device)
		}
	}
	assert.Len(t, devices, len(volumes))
	assert.IsIncreasing(t, devices, "device names follow the order of arrival")
}

func TestAnAttachThatIsUndoneNeverRuns(t *testing.T) {
	env := cloudtest.New(t)
	server, volume, gate := newServer(t, env), newVolumes(t, env, 1)[0], newNovaGate(t, env)
	berth := env.StartBerth(t, berthtest.Config{"boot_api.nova_url": gate.url})
	nova, path := cloudtest.Microversion(berth.Nova(env.Member), "2.79"), attachmentsPath(server)

	// batch sends requests in order while Nova is held up, and returns their statuses.
	batch := func(requests ...func() (berthtest.Response, error)) []int {
		gate.Lock()
		statuses := make([]chan int, len(requests)+1)
		before := len(listOperations(t, env, berth))
		blocker := func() (berthtest.Response, error) { return nova.Do(http.MethodDelete, path+"/"+unknownVolume, nil) }
		for i, request := range slices.Insert(requests, 0, blocker) {
			statuses[i] = make(chan int, 1)
			go func() {
				answer, _ := request() // An error leaves the status 0.
				statuses[i] <- answer.Status
			}()
			berthtest.Eventually(t, "the request is queued", func() error {
				if all := listOperations(t, env, berth); len(all) <= before+i || all[before].State != attach.Running {
					return fmt.Errorf("there are %d operations", len(all))
				}
				return nil
			})
		}
		gate.Unlock()
		var got []int
		for _, status := range statuses {
			got = append(got, <-status)
		}
		return got[1:]
	}
	add := func() (berthtest.Response, error) { return nova.Do(http.MethodPost, path, attachBody(volume)) }
	remove := func() (berthtest.Response, error) { return nova.Do(http.MethodDelete, path+"/"+volume, nil) }

	assert.Equal(t, []int{200, 202}, batch(add, remove))
	env.Admin.Nova.Must(t, http.MethodPost, "/servers/"+server+"/action", object{"lock": nil}, nil)
	assert.Equal(t, []int{409, 404}, batch(add, remove), "an attach that Nova would refuse is refused")
	env.Admin.Nova.Must(t, http.MethodPost, "/servers/"+server+"/action", object{"unlock": nil}, nil)
	assert.Zero(t, actionsOn(t, env, server, "attach_volume"))

	// Nova answers before it has done the work, and refuses the opposite until then.
	for _, request := range []func() (berthtest.Response, error){add, remove, add} {
		answer, err := request()
		require.NoError(t, err)
		require.Equal(t, 2, answer.Status/100, answer.String())
	}
	assert.Equal(t, []int{202, 202, 200}, batch(remove, remove, add))
	assert.Equal(t, 3, actionsOn(t, env, server, "attach_volume"))
	assertCinderHasOnly(t, env, []string{volume}, []string{volume})
}

func TestRefusalsAreNovasOwn(t *testing.T) {
	env := cloudtest.New(t)
	berth, server, volume := env.StartBerth(t, nil), newServer(t, env), newVolumes(t, env, 1)[0]
	path := attachmentsPath(server)
	attached := berth.Nova(env.Member).Call(t, http.MethodPost, path, attachBody(volume)).Expect(t, http.StatusOK)
	awaitVolumes(t, env, "in-use", volume)

	for name, call := range map[string]struct {
		as           *cloudtest.Account
		method, path string
		body         any
	}{
		"a stranger's repeat": {env.Stranger, http.MethodPost, path, attachBody(volume)},
		"a stranger's detach": {env.Stranger, http.MethodDelete, path + "/" + volume, nil},
		"another device":      {env.Member, http.MethodPost, path, object{"volumeAttachment": object{"volumeId": volume, "device": "/dev/vdz"}}},
		"a tag too early":     {env.Member, http.MethodPost, path, object{"volumeAttachment": object{"volumeId": volume, "tag": "a"}}},
		"no volume":           {env.Member, http.MethodPost, path, attachBody("data")},
		"no JSON":             {env.Member, http.MethodPost, path, "{"},
		"another server":      {env.Member, http.MethodPost, attachmentsPath(newServer(t, env)), attachBody(volume)},
	} {
		wanted, got := call.as.Nova.Call(t, call.method, call.path, call.body), berth.Nova(call.as).Call(t, call.method, call.path, call.body)
		assert.Equal(t, 4, wanted.Status/100, name)
		assert.Equal(t, wanted.String(), got.String(), name)
	}
	record := operations + "/" + attached.Header.Get("X-Berth-Operation")
	berth.V1(env.Member).Call(t, http.MethodGet, record, nil).Expect(t, http.StatusOK)
	berth.V1(env.Stranger).Call(t, http.MethodGet, record, nil).Expect(t, http.StatusNotFound)
}
