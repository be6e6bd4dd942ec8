package openstack_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/hoststate"
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/attach"
	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/boot/volumes"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/rollout/driver"
	"github.com/berth/berth/test/fakecloud"
)

// Each user of the client that acts on "it is gone" must have that from the service itself.
func TestA404FromAProxyIsNotBelieved(t *testing.T) {
	const id = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
	notFound := func(_ any, err error) bool { return errors.Is(err, hoststate.ErrNotFound) }
	refused := func(_ any, err error) bool {
		failure, is := errors.AsType[*attach.Failure](err)
		return is && failure.Status == http.StatusNotFound
	}
	source := func(s *openstack.Session) *openstacksource.Source {
		return openstacksource.New(s, openstacksource.Options{})
	}
	ctx := t.Context()
	for _, c := range []struct {
		route    string
		believed func(*openstack.Session) bool
	}{
		{"DELETE /cinder/v3/attachments/" + id, func(s *openstack.Session) bool {
			return refused(nil, attach.OpenStack{Session: s}.Delete(ctx, id))
		}},
		{"GET /cinder/v3/attachments/" + id, func(s *openstack.Session) bool {
			return refused(attach.OpenStack{Session: s}.Attachment(ctx, id))
		}},
		{"DELETE /cinder/v3/volumes/" + id, func(s *openstack.Session) bool {
			return volumes.OpenStack{Session: s}.Delete(ctx, id) == nil
		}},
		{"DELETE /cinder/v3/attachments/" + id, func(s *openstack.Session) bool {
			return volumes.OpenStack{Session: s}.DeleteAttachment(ctx, id) == nil
		}},
		{"GET /nova/v2.1/servers/" + id, func(s *openstack.Session) bool {
			server, err := volumes.OpenStack{Session: s}.Server(ctx, id)
			return err == nil && server.Outcome == volumes.Unknown
		}},
		{"GET /nova/v2.1/flavors/1", func(s *openstack.Session) bool {
			return notFound(nil, boot.OpenStack{Session: s}.CheckFlavor(ctx, &boot.Call{Token: "t", Request: &boot.Request{FlavorID: "1"}}))
		}},
		{"GET /nova/v2.1/servers/" + id + "/os-instance-actions", func(s *openstack.Session) bool {
			return driver.OpenStack{Session: s, Forget: func(string) {}}.MoveVolume(ctx, "moved", "b@lvm#p", id) == nil
		}},
		{"GET /cinder/v3/volumes/" + id, func(s *openstack.Session) bool {
			return notFound(nil, driver.OpenStack{Session: s, Forget: func(string) {}}.MoveVolume(ctx, id, "b@lvm#p", id))
		}},
		{"GET /cinder/v3/volumes/" + id, func(s *openstack.Session) bool { return notFound(source(s).Volume(ctx, id)) }},
		{"GET /glance/v2/images/" + id, func(s *openstack.Session) bool { return notFound(source(s).Image(ctx, id)) }},
		{"GET /v3/auth/tokens", func(s *openstack.Session) bool {
			_, err := s.Validate(ctx, "theirs")
			return errors.Is(err, openstack.ErrInvalidToken)
		}},
	} {
		cloud := fakecloud.New(t)
		cloud.On("GET /nova/v2.1/servers/detail", fakecloud.OK(`{"servers": []}`))
		cloud.On("GET /cinder/v3/volumes/moved", fakecloud.OK(`{"volume": {"id": "moved", "os-vol-host-attr:host": "b@lvm#p"}}`))
		assert.False(t, c.believed(cloud.Session), "a proxy's answer to %s", c.route)
		cloud.On(c.route, fakecloud.NotFound)
		assert.True(t, c.believed(cloud.Session), "the service's answer to %s", c.route)
	}
}
