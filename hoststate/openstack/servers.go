package openstack

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/berth/berth/hoststate"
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
	// Flavor is the copy that the server was built from. It has no ID.
	Flavor hoststate.Flavor
	// ImageID is empty for a server that boots from a volume.
	ImageID   string
	VolumeIDs []string
}

type server struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	ProjectID string `json:"tenant_id"`
	Host      string `json:"OS-EXT-SRV-ATTR:host"`
	Status    string `json:"status"`
	TaskState string `json:"OS-EXT-STS:task_state"`
	Zone      string `json:"OS-EXT-AZ:availability_zone"`
	Flavor    struct {
		Name        string            `json:"original_name"`
		VCPUs       int64             `json:"vcpus"`
		MemoryMB    int64             `json:"ram"`
		RootGB      int64             `json:"disk"`
		EphemeralGB int64             `json:"ephemeral"`
		Swap        swap              `json:"swap"`
		ExtraSpecs  map[string]string `json:"extra_specs"`
	} `json:"flavor"`
	Image   reference   `json:"image"`
	Volumes []reference `json:"os-extended-volumes:volumes_attached"`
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

func (s server) check() error   { return need(s.ID, s.Status) }
func (s server) marker() string { return s.ID }

func (s server) model() Server {
	f := s.Flavor
	return Server{
		ID: s.ID, Name: s.Name, ProjectID: s.ProjectID, Host: s.Host,
		Status: s.Status, TaskState: s.TaskState, AvailabilityZone: s.Zone,
		Flavor: hoststate.Flavor{
			Name: f.Name, VCPUs: f.VCPUs, MemoryMB: f.MemoryMB,
			RootGB: f.RootGB, EphemeralGB: f.EphemeralGB, SwapMB: int64(f.Swap), ExtraSpecs: f.ExtraSpecs,
		},
		ImageID:   string(s.Image),
		VolumeIDs: convert(s.Volumes, func(id reference) string { return string(id) }),
	}
}

// Server reads a server of any project afresh.
func (s *Source) Server(ctx context.Context, id string) (*Server, error) {
	if !isUUID(id) {
		return nil, notFound("server", id)
	}
	found, err := get[server](ctx, s.api, nova("servers/"+id), "server")
	if err != nil {
		return nil, lookupError("server", id, err)
	}
	return new(found.model()), nil
}

// Servers lists the servers of all projects: those on a host, or for "" all.
func (s *Source) Servers(ctx context.Context, host string) ([]Server, error) {
	query := nova("servers/detail").with("all_tenants", "True")
	if host != "" {
		query = query.with("host", host)
	}
	found, err := list[server](ctx, s.api, query, "servers")
	return convert(found, server.model), err
}
