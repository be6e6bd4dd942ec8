package decisions

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/texts"
)

// The outcomes that are no error's code.
const (
	// Placed is a request that got its hosts.
	Placed = "placed"
	// Failed is one that got them, and was failed afterwards.
	Failed = "failed"
)

// What a record keeps of an input that may be far larger.
const (
	maxVerdicts = 50
	maxValues   = 16
	maxText     = 255
	maxMessage  = 2048
)

// Record is one call to the scheduler. Each reader of a [Log] gets a copy of its own.
type Record struct {
	// Sequence is the decision's number. It ascends from 1, over all runs and replicas that share a store.
	Sequence uint64 `json:"sequence"`
	// Unsaved says that the store has not confirmed the number yet, so that it may change.
	Unsaved   bool      `json:"unsaved,omitempty"`
	RequestID string    `json:"request_id,omitempty"`
	At        time.Time `json:"at"`
	TookMS    float64   `json:"took_ms"`
	// Outcome is Placed, Failed or the code of an error, which Message words for operators.
	Outcome string `json:"outcome"`
	Message string `json:"message,omitempty"`
	// Cause is what refusals of one kind have in common.
	Cause   string  `json:"cause,omitempty"`
	Request Summary `json:"request"`
	// Decision has the verdicts that the request asked for, and the scheduler's Rejections.
	scheduler.Decision
	// HostsOmitted counts the verdicts that were not kept.
	HostsOmitted int `json:"hosts_omitted,omitempty"`
	// Servers maps the ids that Nova gave later to the provisional ids in
	// Placements, or to "" for a boot that was refused.
	Servers map[string]string `json:"servers,omitempty"`
	// Shadow is set for a decision in shadow mode.
	Shadow *Comparison `json:"shadow,omitempty"`
	// Matched is the id of the server that a search found, if it named one.
	Matched string `json:"matched,omitempty"`

	// batch says that Nova places the server as one of a multi-create.
	batch bool
	// public is Message for tenants. told says that the boot API has answered its caller with it.
	public string
	told   bool
}

// Summary is what was asked.
type Summary struct {
	// Name is the server's, or the pod's. The servers of a multi-create are NAME-1 and up.
	Name             string              `json:"name,omitempty"`
	ProjectID        string              `json:"project_id,omitempty"`
	Flavor           string              `json:"flavor,omitempty"`
	VCPUs            int64               `json:"vcpus"`
	MemoryMB         int64               `json:"memory_mb"`
	RootGB           int64               `json:"root_gb"`
	AvailabilityZone string              `json:"availability_zone,omitempty"`
	Instances        int                 `json:"num_instances"`
	InstanceIDs      []string            `json:"instance_ids,omitempty"`
	Hints            map[string][]string `json:"scheduler_hints,omitempty"`
	Volumes          []Volume            `json:"volumes,omitempty"`
	Labels           map[string]string   `json:"labels,omitempty"`
	Move             bool                `json:"move,omitempty"`
	DryRun           bool                `json:"dry_run,omitempty"`
	// VolumeOperation says that a volume was placed. InstanceIDs then has its id and its server's,
	// and verdicts are on pools.
	VolumeOperation string `json:"volume_operation,omitempty"`
}

// Volume is an existing volume's id, or a new one's size.
type Volume struct {
	ID     string  `json:"id,omitempty"`
	SizeGB float64 `json:"size_gb,omitempty"`
}

// Server is one of the servers of a decision.
type Server struct {
	// ID is Nova's, once it has given one. Name and Host may be empty.
	ID, Name, Host string
	// provisional is the id in Record.Placements, if that is another.
	provisional string
}

// Each lists the servers of a decision, in the order of its placements. A refused boot may have none.
func (r *Record) Each() []Server {
	var servers []Server
	named := make(map[string]string, len(r.Servers))
	for id, provisional := range r.Servers {
		named[provisional] = id
	}
	for _, p := range r.Placements {
		server := Server{ID: p.InstanceID, Host: p.Host}
		if id := named[p.InstanceID]; id != "" {
			server.ID, server.provisional = id, p.InstanceID
		}
		servers = append(servers, server)
	}
	// A volume's decision also has the id of its server.
	for _, id := range r.Request.InstanceIDs[min(len(servers), len(r.Request.InstanceIDs)):] {
		servers = append(servers, Server{ID: id})
	}
	if named[""] != "" {
		for _, id := range slices.Sorted(maps.Keys(r.Servers)) {
			if r.Servers[id] == "" {
				servers = append(servers, Server{ID: id})
			}
		}
	}
	for i := range servers {
		if servers[i].Name = r.Request.Name; r.Request.Name != "" && r.Request.Instances > 1 {
			servers[i].Name += "-" + strconv.Itoa(i+1)
		}
	}
	return servers
}

// firstServer has only a name if the boot was refused before its servers had ids.
func (r *Record) firstServer() Server {
	if servers := r.Each(); len(servers) > 0 {
		return servers[0]
	}
	return Server{Name: r.Request.Name}
}

// OutcomeOf returns Placed, or the code of the error.
func OutcomeOf(o scheduler.Outcome) string {
	if o.Err != nil {
		return string(o.Err.Code)
	}
	return Placed
}

// NewRecord returns a record that is in no log. It shares the small parts of the decision, which nobody changes.
func NewRecord(o scheduler.Outcome) *Record { return new(Record).set(o) }

func (r *Record) set(o scheduler.Outcome) *Record {
	*r = Record{
		RequestID: o.RequestID, At: o.At, TookMS: float64(o.Took.Microseconds()) / 1000,
		Outcome: OutcomeOf(o), Request: summarize(o.Request), Shadow: compare(o), batch: o.Request.Batch,
	}
	if r.Request.VolumeOperation = o.VolumeOperation; o.VolumeOperation != "" {
		r.Request.Instances = 0
	}
	if o.Err != nil {
		r.Message, r.public = clip(o.Err.Message, maxMessage), clip(o.Err.Public, maxMessage)
	}
	if o.Decision == nil {
		return r
	}
	r.Decision = *o.Decision
	r.Allowed = nil // It may name every host.
	r.Warnings = clipAll(r.Warnings, maxValues)
	judged := len(r.Hosts)
	passed, rejected := splitVerdicts(r.Hosts)
	if r.Rejections != nil {
		judged, rejected, r.Rejections = r.Filters[0].In, r.Rejections, nil
	}
	if r.Shadow != nil && len(r.Filters) > 0 {
		judged, passed, rejected = r.Filters[0].In, r.Shadow.notable(passed), r.Shadow.notable(rejected)
	}
	r.Hosts = keepVerdicts(passed, rejected)
	r.HostsOmitted = judged - len(r.Hosts)
	return r
}

func summarize(req *scheduler.Request) Summary {
	summary := Summary{
		Name:      clipText(cmp.Or(req.ServerName, req.Labels["server.name"], req.Labels["pod"])),
		ProjectID: clipText(req.ProjectID), AvailabilityZone: clipText(req.AvailabilityZone),
		Flavor: clipText(cmp.Or(req.Flavor.Name, req.Flavor.ID)),
		VCPUs:  req.Flavor.VCPUs, MemoryMB: req.Flavor.MemoryMB, RootGB: req.Flavor.RootGB,
		Instances:   max(req.Count, len(req.InstanceIDs), 1),
		InstanceIDs: clipAll(req.InstanceIDs, scheduler.MaxInstances),
		Hints:       copyMap(req.Hints, func(values []string) []string { return clipAll(values, maxValues) }),
		Labels:      copyMap(req.Labels, clipText),
		Move:        req.Move, DryRun: req.DryRun,
	}
	volumes := slices.Concat(req.Volumes, req.NewVolumes)
	for _, v := range volumes[:min(len(volumes), scheduler.MaxVolumes)] {
		summary.Volumes = append(summary.Volumes, Volume{ID: clipText(v.ID), SizeGB: v.SizeGB})
	}
	return summary
}

func splitVerdicts(all []scheduler.Verdict) (passed, rejected []scheduler.Verdict) {
	at := sort.Search(len(all), func(i int) bool { return !all[i].Passed })
	return all[:at], all[at:]
}

// keepVerdicts keeps the best hosts, and up to half the room for rejected ones.
func keepVerdicts(passed, rejected []scheduler.Verdict) []scheduler.Verdict {
	rejected = rejected[:min(len(rejected), max(maxVerdicts/2, maxVerdicts-len(passed)))]
	kept := slices.Concat(passed[:min(len(passed), maxVerdicts-len(rejected))], rejected)
	for i := range kept {
		v := &kept[i]
		if v.Weight != nil { // It points into the weights of every host.
			v.Weight = new(*v.Weight)
		}
		v.Reason = clipText(v.Reason)
	}
	return kept
}

// clip returns a copy, because a part of a string keeps the whole alive.
func clip(text string, most int) string { return strings.Clone(texts.Clip(text, most)) }

func clipText(text string) string { return clip(text, maxText) }

func clipAll(all []string, most int) []string {
	if len(all) == 0 {
		return nil
	}
	kept := make([]string, min(len(all), most))
	for i := range kept {
		kept[i] = clipText(all[i])
	}
	return kept
}

func copyMap[V any](from map[string]V, keep func(V) V) map[string]V {
	if len(from) == 0 {
		return nil
	}
	kept := make(map[string]V, len(from))
	for key, value := range from {
		kept[clipText(key)] = keep(value)
	}
	return kept
}
