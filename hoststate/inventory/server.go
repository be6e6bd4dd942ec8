package inventory

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/hoststate"
)

// Server is one of a host's instances whose size the file states, so that plans can place it elsewhere.
type Server struct {
	ID, Name string
	// Request is what it was booted with, but for its volumes, which name it in AttachedTo.
	// A flavor or an image that the file lists is filled in.
	Request hoststate.Request
}

type server struct {
	ID             string                `json:"id"`
	Name           string                `json:"name,omitzero"`
	ProjectID      string                `json:"project_id,omitzero"`
	Zone           string                `json:"availability_zone,omitzero"`
	Flavor         string                `json:"flavor,omitzero"`
	VCPUs          count                 `json:"vcpus,omitzero"`
	MemoryMB       count                 `json:"memory_mb,omitzero"`
	RootGB         count                 `json:"root_gb,omitzero"`
	EphemeralGB    count                 `json:"ephemeral_gb,omitzero"`
	SwapMB         count                 `json:"swap_mb,omitzero"`
	ExtraSpecs     map[string]string     `json:"extra_specs,omitempty"`
	Image          string                `json:"image,omitzero"`
	BootFromVolume flag                  `json:"boot_from_volume,omitzero"`
	Hints          map[string]hintValues `json:"scheduler_hints,omitempty"`
	Locality       hoststate.Locality    `json:"locality,omitzero"`
}

// hintValues is a list, or one value by itself.
type hintValues []string

func (v *hintValues) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if d.PeekKind() == '[' {
		return json.UnmarshalDecode(d, (*[]string)(v))
	}
	*v = make(hintValues, 1)
	return readText(d, &(*v)[0])
}

func (b *builder) server(i int, s *server) (Server, error) {
	req := hoststate.Request{
		Flavor: hoststate.Flavor{
			Name: s.Flavor, VCPUs: int64(s.VCPUs), MemoryMB: int64(s.MemoryMB), RootGB: int64(s.RootGB),
			EphemeralGB: int64(s.EphemeralGB), SwapMB: int64(s.SwapMB), ExtraSpecs: mapOrNil(s.ExtraSpecs),
		},
		Image: hoststate.Image{ID: s.Image}, ProjectID: s.ProjectID, BootFromVolume: bool(s.BootFromVolume),
		Locality: s.Locality, AvailabilityZone: s.Zone,
	}
	for key, values := range s.Hints {
		if req.Hints == nil {
			req.Hints = hoststate.Hints{}
		}
		req.Hints[key] = listOrNil(values)
	}
	err := cmp.Or(b.servers.add("id", s.ID, i), checkOptionalName("project_id", s.ProjectID))
	sized := s.VCPUs+s.MemoryMB+s.RootGB+s.EphemeralGB+s.SwapMB > 0 || len(s.ExtraSpecs) > 0
	switch {
	case err != nil:
	case s.Locality != "" && !s.Locality.Valid():
		err = invalidKey("locality", "must be strict-local, best-effort or disabled, not %.40q", s.Locality)
	case !sized && s.Flavor == "":
		err = invalidKey("flavor", "is required, unless vcpus and memory_mb are given")
	case sized && s.VCPUs < 1:
		err = invalidKey("vcpus", "is required with any other part of a size, and must be at least 1")
	case sized && s.MemoryMB < 1:
		err = invalidKey("memory_mb", "is required with any other part of a size, and must be at least 1")
	}
	return Server{ID: s.ID, Name: s.Name, Request: req}, err
}

// resolveServers fills in the flavors and images that servers name, once all lists have been read.
func (b *builder) resolveServers() error {
	for i := range b.Servers {
		id, req := b.Servers[i].ID, &b.Servers[i].Request
		if _, listed := b.instances[id]; !listed {
			return within(invalid("no host has %q among its instances", id), "servers", i, "id")
		}
		if at, listed := b.images[req.Image.ID]; listed {
			req.Image = b.Images[at]
		} else if req.Image.ID != "" {
			return within(invalidKey("image", "images does not list %.80q", req.Image.ID), "servers", i)
		}
		if req.Flavor.VCPUs == 0 {
			at, listed := b.flavors[req.Flavor.Name]
			if !listed {
				return within(invalidKey("flavor", "flavors does not list %.80q", req.Flavor.Name), "servers", i)
			}
			req.Flavor = b.Flavors[at]
		}
		h := &b.Cloud.Hosts[b.instances[id]]
		h.Sizes = h.Sizes.With(req.Size(), 1)
	}
	return nil
}

// writtenServer names a flavor that has an id, and spells out any other.
func writtenServer(s *Server) server {
	req, f := &s.Request, &s.Request.Flavor
	written := server{
		ID: s.ID, Name: s.Name, ProjectID: req.ProjectID, Flavor: cmp.Or(f.ID, f.Name), Image: req.Image.ID,
		BootFromVolume: flag(req.BootFromVolume), Locality: req.Locality, Zone: req.AvailabilityZone,
		Hints: map[string]hintValues{},
	}
	if f.ID == "" {
		written.VCPUs, written.MemoryMB, written.RootGB = count(f.VCPUs), count(f.MemoryMB), count(f.RootGB)
		written.EphemeralGB, written.SwapMB, written.ExtraSpecs = count(f.EphemeralGB), count(f.SwapMB), f.ExtraSpecs
	}
	for key, values := range req.Hints {
		written.Hints[key] = values
	}
	return written
}
