package api

import (
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/jsonlist"
)

// ScheduleRequest is the body of POST /v1/schedule. A null field is an absent one.
type ScheduleRequest struct {
	Flavor           *flavorField       `json:"flavor"`
	Image            imageField         `json:"image"`
	ProjectID        string             `json:"project_id"`
	AvailabilityZone string             `json:"availability_zone"`
	NumInstances     *int               `json:"num_instances"`
	InstanceIDs      []string           `json:"instance_ids"`
	Hints            map[string]hint    `json:"scheduler_hints"`
	Volumes          []volumeField      `json:"volumes"`
	Locality         hoststate.Locality `json:"locality"`
	BootFromVolume   bool               `json:"boot_from_volume"`
	Move             bool               `json:"move"`
	Hosts            hostNames          `json:"hosts"`
	IgnoreHosts      []string           `json:"ignore_hosts"`
	DryRun           bool               `json:"dry_run"`
	Explain          bool               `json:"explain"`
	Verdicts         bool               `json:"verdicts"`
	Focus            *scheduler.Focus   `json:"focus"`
	Shortlist        bool               `json:"shortlist"`
	Replace          bool               `json:"replace"`
	Labels           map[string]text    `json:"labels"`
}

type hostNames []string

// UnmarshalJSONFrom is quicker than the library's own, as a list may name every host.
func (h *hostNames) UnmarshalJSONFrom(decoder *jsontext.Decoder) (err error) {
	*h, err = jsonlist.Strings(decoder, maxValues)
	switch {
	case errors.Is(err, jsonlist.ErrNotList):
		return wrongForm(err.Error())
	case errors.Is(err, jsonlist.ErrNotString):
		return &json.SemanticError{JSONPointer: decoder.StackPointer(), Err: wrongForm(err.Error())}
	}
	return err
}

type flavorField struct {
	ID          string          `json:"id"`
	Name        string          `json:"name"`
	VCPUs       *int64          `json:"vcpus"`
	MemoryMB    *int64          `json:"memory_mb"`
	RootGB      *int64          `json:"root_gb"`
	EphemeralGB *int64          `json:"ephemeral_gb"`
	SwapMB      *int64          `json:"swap_mb"`
	ExtraSpecs  map[string]text `json:"extra_specs"`
}

// sized reports whether the flavor is spelt out, and not only named.
func (f *flavorField) sized() bool {
	return f.VCPUs != nil || f.MemoryMB != nil || f.RootGB != nil || f.EphemeralGB != nil || f.SwapMB != nil
}

type imageField struct {
	ID         string          `json:"id"`
	Name       string          `json:"name"`
	Properties map[string]text `json:"properties"`
}

type volumeField struct {
	ID       string             `json:"id"`
	SizeGB   *float64           `json:"size_gb"`
	Type     string             `json:"volume_type"`
	NewID    string             `json:"new_id"`
	Locality hoststate.Locality `json:"locality"`
}

// text is a string that may not be null, which would pass for "".
type text string

func (t *text) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != '"' {
		return wrongForm("must be a string")
	}
	*t = text(token.String())
	return nil
}

// hint is a string or a list of strings.
type hint []string

func (h *hint) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	const form = wrongForm("must be a string or a list of strings")
	token, err := decoder.ReadToken()
	switch {
	case err != nil:
		return err
	case token.Kind() == '"':
		*h = hint{token.String()}
		return nil
	case token.Kind() != '[':
		return form
	}
	for decoder.PeekKind() != ']' {
		var value text
		if err := json.UnmarshalDecode(decoder, &value); err != nil {
			return err
		}
		*h = append(*h, string(value))
	}
	_, err = decoder.ReadToken()
	return err
}

// convert takes a request that has passed check.
func (q *ScheduleRequest) convert() *scheduler.Request {
	f := q.Flavor
	request := &scheduler.Request{
		Request: hoststate.Request{
			Flavor: hoststate.Flavor{
				ID: f.ID, Name: f.Name, VCPUs: orZero(f.VCPUs), MemoryMB: orZero(f.MemoryMB), RootGB: orZero(f.RootGB),
				EphemeralGB: orZero(f.EphemeralGB), SwapMB: orZero(f.SwapMB), ExtraSpecs: plain(f.ExtraSpecs),
			},
			Image:     hoststate.Image{ID: q.Image.ID, Name: q.Image.Name, Properties: plain(q.Image.Properties)},
			ProjectID: q.ProjectID, AvailabilityZone: q.AvailabilityZone,
			Locality: q.Locality, BootFromVolume: q.BootFromVolume, Move: q.Move,
		},
		Count: orZero(q.NumInstances), InstanceIDs: q.InstanceIDs, Hosts: q.Hosts, IgnoreHosts: q.IgnoreHosts,
		DryRun: q.DryRun, Explain: q.Explain, Verdicts: q.Verdicts, Focus: q.Focus,
		Shortlist: q.Shortlist, Replace: q.Replace, Labels: plain(q.Labels),
	}
	if len(q.Hints) > 0 {
		request.Hints = make(hoststate.Hints, len(q.Hints))
		for key, values := range q.Hints {
			request.Hints[key] = values
		}
	}
	for _, v := range q.Volumes {
		request.Volumes = append(request.Volumes, hoststate.VolumeRequest{
			ID: v.ID, SizeGB: orZero(v.SizeGB), TypeName: v.Type, NewID: v.NewID, Locality: v.Locality,
		})
	}
	return request
}

func orZero[T any](given *T) (value T) {
	if given != nil {
		value = *given
	}
	return value
}

func plain(texts map[string]text) map[string]string {
	if len(texts) == 0 {
		return nil
	}
	values := make(map[string]string, len(texts))
	for key, value := range texts {
		values[key] = string(value)
	}
	return values
}
