package openstack

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
)

// Server is a server as Nova shows it to an admin.
type Server struct {
	ID        string
	Name      string
	ProjectID string
	// Host is empty for a server that is unscheduled or shelved.
	Host string
	// Status is Nova's, such as ACTIVE. In a cell that is down it is UNKNOWN,
	// and most other fields are empty.
	Status string
	// TaskState is empty unless Nova is working on the server.
	TaskState        string
	AvailabilityZone string
	// PinnedZone is the zone that it must stay in, or "". It is nil if Nova does not tell.
	PinnedZone *string
	// Flavor is the copy that the server was built from. It has no ID.
	Flavor hoststate.Flavor
	// ImageID is empty for a server that boots from a volume.
	ImageID   string
	VolumeIDs []string
	// Hints are those that it was booted with. They are nil if Nova is too old to show them.
	Hints hoststate.Hints
}

type server struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	ProjectID  string `json:"tenant_id"`
	Host       string `json:"OS-EXT-SRV-ATTR:host"`
	Status     string `json:"status"`
	TaskState  string `json:"OS-EXT-STS:task_state"`
	Zone       string `json:"OS-EXT-AZ:availability_zone"`
	PinnedZone string `json:"pinned_availability_zone"`
	Flavor     struct {
		Name        string            `json:"original_name"`
		VCPUs       int64             `json:"vcpus"`
		MemoryMB    int64             `json:"ram"`
		RootGB      int64             `json:"disk"`
		EphemeralGB int64             `json:"ephemeral"`
		Swap        swap              `json:"swap"`
		ExtraSpecs  map[string]string `json:"extra_specs"`
	} `json:"flavor"`
	Image   reference      `json:"image"`
	Volumes []reference    `json:"os-extended-volumes:volumes_attached"`
	Hints   map[string]any `json:"scheduler_hints"`
}

// reference is {"id": ...}, or "" for nothing.
type reference string

func (r *reference) UnmarshalJSON(data []byte) error {
	if bytes.Equal(data, []byte(`""`)) {
		return nil
	}
	return json.Unmarshal(data, &struct {
		ID *string `json:"id"`
	}{(*string)(r)})
}

func (s server) Check() error   { return openstack.Need(s.ID, s.Status) }
func (s server) Marker() string { return s.ID }

func (s server) model() Server {
	f := s.Flavor
	var pinned *string
	if s.Hints != nil { // Both are asked for with the same microversion.
		pinned = &s.PinnedZone
	}
	return Server{
		ID: s.ID, Name: s.Name, ProjectID: s.ProjectID, Host: s.Host,
		Status: s.Status, TaskState: s.TaskState, AvailabilityZone: s.Zone, PinnedZone: pinned,
		Flavor: hoststate.Flavor{
			Name: f.Name, VCPUs: f.VCPUs, MemoryMB: f.MemoryMB,
			RootGB: f.RootGB, EphemeralGB: f.EphemeralGB, SwapMB: int64(f.Swap), ExtraSpecs: f.ExtraSpecs,
		},
		ImageID:   string(s.Image),
		VolumeIDs: convert(s.Volumes, func(id reference) string { return string(id) }),
		Hints:     s.hints(),
	}
}

// hints takes a value that is a string, a number or a list of those.
func (s server) hints() hoststate.Hints {
	if s.Hints == nil {
		return nil
	}
	hints := hoststate.Hints{}
	for key, value := range s.Hints {
		values, isList := value.([]any)
		if !isList {
			values = []any{value}
		}
		hints[key] = convert(values, func(item any) string {
			if key == hoststate.HintVolume { // As Cinder gives ids.
				return strings.ToLower(fmt.Sprint(item))
			}
			return fmt.Sprint(item)
		})
	}
	return hints
}

// DataVolumes lists the volumes that a server should be next to: those that are
// attached, and those that its hint names. Check the latter with [Server.MayUse].
func (s *Server) DataVolumes() []string {
	ids := slices.Clone(s.VolumeIDs)
	for _, id := range s.Hints[hoststate.HintVolume] {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// MayUse reports whether a volume is attached to the server or is its project's. Nova stores any hint.
func (s *Server) MayUse(v *hoststate.Volume) bool {
	return v != nil && (v.ProjectID == s.ProjectID || slices.Contains(s.VolumeIDs, v.ID))
}

// The microversions from which Nova shows a server's Manila shares, and its scheduler hints.
const (
	sinceShares openstack.Microversion = 97
	sinceHints  openstack.Microversion = 100
)

// novaHas reports whether Nova has a microversion, and false if Nova cannot be asked.
func (s *Source) novaHas(ctx context.Context, version openstack.Microversion) bool {
	newest, err := s.api.NewestMicroversion(ctx)
	return err == nil && newest >= version
}

// withHints makes a call for servers show their scheduler hints, if Nova can.
func (s *Source) withHints(ctx context.Context, query openstack.Call) openstack.Call {
	if s.novaHas(ctx, sinceHints) {
		return query.At(sinceHints.String())
	}
	return query
}

// HasShares reports whether a Manila share is attached to a server.
func (s *Source) HasShares(ctx context.Context, id string) (bool, error) {
	if !s.novaHas(ctx, sinceShares) {
		return false, nil
	}
	query := s.api.Nova("servers", id, "shares").At(sinceShares.String())
	shares, err := openstack.Get[[]struct{}](ctx, query, "shares")
	return len(shares) > 0, openstack.IgnoreMissing(err)
}

// Server reads a server of any project afresh.
func (s *Source) Server(ctx context.Context, id string) (*Server, error) {
	if !isUUID(id) {
		return nil, notFound("server", id)
	}
	found, err := openstack.Get[server](ctx, s.withHints(ctx, s.api.Nova("servers", id)), "server")
	if err != nil {
		return nil, lookupError("server", id, err)
	}
	return new(found.model()), nil
}

// Servers lists the servers of all projects: those on a host, or for "" all.
func (s *Source) Servers(ctx context.Context, host string) ([]Server, error) {
	query := s.api.Nova("servers", "detail").With("all_tenants", "True")
	if host != "" {
		query = query.With("host", host)
	}
	found, err := openstack.ListServers[server](ctx, s.withHints(ctx, query), 0)
	return convert(found, server.model), err
}
