//go:build openstack

package attach_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

// From 2.101 Nova answers an attach with 202 and no body, before it has recorded it.
func TestAnAttachIsAnsweredAsNovaDoesAtEveryMicroversion(t *testing.T) {
	env := cloudtest.New(t)
	berth, path := env.StartBerth(t, nil), attachmentsPath(newServer(t, env))
	volumes := newVolumes(t, env, 2)
	direct, queued := volumes[0], volumes[1]
	form := func(r berthtest.Response) []any {
		return []any{r.Status, r.Header.Get("OpenStack-API-Version"), len(r.Body) == 0}
	}

	for _, version := range []string{"2.93", "2.101", "latest", "2.999"} {
		t.Run(version, func(t *testing.T) {
			nova, through := cloudtest.Microversion(env.Member.Nova, version), cloudtest.Microversion(berth.Nova(env.Member), version)
			wanted := nova.Call(t, http.MethodPost, path, attachBody(direct))
			assert.Equal(t, form(wanted), form(through.Call(t, http.MethodPost, path, attachBody(queued))))
			if wanted.Status == http.StatusNotAcceptable {
				return
			}
			assert.Equal(t, form(wanted), form(through.Call(t, http.MethodPost, path, attachBody(queued))), "a repeat")
			through.Call(t, http.MethodDelete, path+"/"+queued, nil).Expect(t, http.StatusAccepted)
			awaitVolumes(t, env, "available", queued)

			through.Must(t, http.MethodPost, path, attachBody(queued), nil)
			through.Call(t, http.MethodDelete, path+"/"+queued, nil).Expect(t, http.StatusAccepted)
			awaitVolumes(t, env, "available", queued)

			assert.Equal(t, form(nova.Call(t, http.MethodPost, path, attachBody(unknownVolume))),
				form(through.Call(t, http.MethodPost, path, attachBody(unknownVolume))), "a refusal")
			awaitVolumes(t, env, "in-use", direct)
			nova.Must(t, http.MethodDelete, path+"/"+direct, nil, nil)
			awaitVolumes(t, env, "available", direct)
		})
	}
}
