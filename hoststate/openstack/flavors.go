package openstack

import (
	"context"
	"errors"
	"regexp"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
)

// flavorID matches the characters that Nova allows in one.
var flavorID = regexp.MustCompile(`^[a-zA-Z0-9. _-]{1,255}$`)

type flavor struct {
	ID          string            `json:"id"`
	Name        string            `json:"name"`
	VCPUs       int64             `json:"vcpus"`
	MemoryMB    int64             `json:"ram"`
	RootGB      int64             `json:"disk"`
	EphemeralGB int64             `json:"OS-FLV-EXT-DATA:ephemeral"`
	Swap        swap              `json:"swap"`
	ExtraSpecs  map[string]string `json:"extra_specs"`
}

// swap is in MB. Before microversion 2.75 Nova gives "" for none.
type swap int64

func (s *swap) UnmarshalJSON(data []byte) error {
	if string(data) == `""` {
		return nil
	}
	return json.Unmarshal(data, (*int64)(s))
}

func (f flavor) Marker() string { return f.ID }

func (f flavor) Check() error {
	switch {
	case f.VCPUs < 1 || f.MemoryMB < 1 || f.RootGB < 0 || f.EphemeralGB < 0 || f.Swap < 0:
		return errors.New("a flavor has no valid size")
	case f.ExtraSpecs == nil:
		return errors.New("the policy hides extra specs from the service account")
	}
	return openstack.Need(f.ID)
}

func (f flavor) model() hoststate.Flavor {
	return hoststate.Flavor{
		ID: f.ID, Name: f.Name, VCPUs: f.VCPUs, MemoryMB: f.MemoryMB,
		RootGB: f.RootGB, EphemeralGB: f.EphemeralGB, SwapMB: int64(f.Swap), ExtraSpecs: f.ExtraSpecs,
	}
}

// Flavor returns a flavor of any project, with its extra specs. It is cached.
func (s *Source) Flavor(ctx context.Context, id string) (*hoststate.Flavor, error) {
	// The last three would name other paths of the API.
	if !flavorID.MatchString(id) || id == "." || id == ".." || id == "detail" {
		return nil, notFound("flavor", id)
	}
	return cached(ctx, s, s.flavors, id, func(ctx context.Context, id string) (*hoststate.Flavor, error) {
		found, err := openstack.Get[flavor](ctx, s.api.Nova("flavors", id), "flavor")
		if err != nil {
			return nil, lookupError("flavor", id, err)
		}
		return new(found.model()), nil
	})
}

// Flavors lists all flavors, private ones too.
func (s *Source) Flavors(ctx context.Context) ([]hoststate.Flavor, error) {
	found, err := openstack.List[flavor](ctx, s.api.Nova("flavors", "detail").With("is_public", "None"), "flavors")
	return convert(found, flavor.model), err
}
