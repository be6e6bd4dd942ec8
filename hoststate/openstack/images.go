package openstack

import (
	"context"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
)

// imageFields are Glance's own. It puts an image's properties beside them.
var imageFields = []string{
	"checksum", "container_format", "created_at", "direct_url", "file", "id", "name",
	"os_hash_algo", "os_hash_value", "owner", "schema", "self", "status", "stores", "updated_at", "visibility",
}

// Image returns an image of any project, with its properties. It is cached.
func (s *Source) Image(ctx context.Context, id string) (*hoststate.Image, error) {
	if !isUUID(id) {
		return nil, notFound("image", id)
	}
	return cached(ctx, s, s.images, id, s.readImage)
}

func (s *Source) readImage(ctx context.Context, id string) (*hoststate.Image, error) {
	query := s.api.Call(openstack.Glance, "images", id)
	var answer image
	if err := query.Do(ctx, http.MethodGet, nil, &answer); err != nil {
		return nil, lookupError("image", id, err)
	}
	found := answer.model()
	if found.ID == "" {
		return nil, lookupError("image", id, query.Unusable("no id"))
	}
	return &found, nil
}

// Images lists the images of all projects, but not those that Glance hides.
func (s *Source) Images(ctx context.Context) ([]hoststate.Image, error) {
	query := s.api.Call(openstack.Glance, "images").With("visibility", "all").With("limit", "1000")
	found, err := openstack.List[image](ctx, query, "images")
	return convert(found, image.model), openstack.IgnoreNoService(err)
}

type image map[string]json.RawMessage

func (m image) Marker() string { return m.model().ID }
func (m image) Check() error   { return openstack.Need(m.Marker()) }

func (m image) model() hoststate.Image {
	image := hoststate.Image{Properties: map[string]string{}}
	for key, raw := range m {
		var text *string
		switch err := json.Unmarshal(raw, &text); {
		case err != nil || text == nil: // Every property is a string.
		case key == "id":
			image.ID = *text
		case key == "name":
			image.Name = *text
		case key == "disk_format":
			image.DiskFormat = *text
		case !slices.Contains(imageFields, key):
			image.Properties[key] = *text
		}
	}
	return image
}
