package decisions

import (
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/berth/berth/hoststate"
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

// Record is one call to the scheduler. It is read-only.
type Record struct {
	// Sequence ascends from 1 in each run of the process.
	Sequence  uint64    `json:"sequence"`
	RequestID string    `json:"request_id,omitempty"`
	At        time.Time `json:"at"`
	TookMS    float64   `json:"took_ms"`
	// Outcome is Placed, Failed or the code of an error, which Message words for operators.
	Outcome string  `json:"outcome"`
	Message string  `json:"message,omitempty"`
	Request Summary `json:"request"`
	// Decision has the verdicts that the request asked for, and the scheduler's Rejections.
	scheduler.Decision
	// HostsOmitted counts the verdicts that were not kept.
	HostsOmitted int `json:"hosts_omitted,omitempty"`
	// Servers maps the ids that Nova gave later to the provisional ids in
	// Placements, or to "" for a boot that was refused.
	Servers map[string]string `json:"servers,omitempty"`

	// batch says that Nova places the server as one of a multi-create.
	batch bool
}

// Summary is what was asked.
type Summary struct {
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
	// VolumeOperation says that a volume was placed. InstanceIDs then has its id and its server's, and verdicts are on pools.
	VolumeOperation string `json:"volume_operation,omitempty"`
}

// Volume is an existing volume's id, or a new one's size.
type Volume struct {
	ID     string  `json:"id,omitempty"`
	SizeGB float64 `json:"size_gb,omitempty"`
}

// concerns reports whether id is the request's, or that of one of its instances.
func (r *Record) concerns(id string) bool {
	_, named := r.Servers[id]
	return named || r.RequestID == id || slices.Contains(r.Request.InstanceIDs, id) || r.places(id)
}

func (r *Record) places(instanceID string) bool {
	return slices.ContainsFunc(r.Placements, func(p scheduler.Placement) bool { return p.InstanceID == instanceID })
}

// size is an estimate of the bytes that a record keeps alive. It errs high.
type size int

// Bytes of a struct, with its share of the slice or map that holds it.
const (
	recordBytes    = 768
	placementBytes = 256
	itemBytes      = 80
	mapBytes       = 400
)

// OutcomeOf returns Placed, or the code of the error.
func OutcomeOf(o scheduler.Outcome) string {
	if o.Err != nil {
		return string(o.Err.Code)
	}
	return Placed
}

// NewRecord returns a record that is in no log.
func NewRecord(o scheduler.Outcome) *Record {
	record, _ := newRecord(o)
	return record
}

// newRecord shares the small parts of the decision, which nobody changes.
func newRecord(o scheduler.Outcome) (*Record, size) {
	s := size(recordBytes)
	r := &Record{
		RequestID: o.RequestID, At: o.At, TookMS: float64(o.Took.Microseconds()) / 1000,
		Outcome: OutcomeOf(o), Request: s.summary(o.Request), batch: o.Request.Batch,
	}
	if r.Request.VolumeOperation = o.VolumeOperation; o.VolumeOperation != "" {
		r.Request.Instances = 0
	}
	if o.Err != nil {
		r.Message = s.text(o.Err.Message, maxMessage)
	}
	if o.Decision == nil {
		return r, s
	}
	r.Decision = *o.Decision
	r.Allowed = nil // It may name every host.
	r.Warnings = s.texts(r.Warnings, maxValues)
	judged := len(r.Hosts)
	passed, rejected := splitVerdicts(r.Hosts)
	if r.Rejections != nil {
		judged, rejected, r.Rejections = r.Filters[0].In, r.Rejections, nil
	}
	r.Hosts = s.verdicts(passed, rejected)
	r.HostsOmitted = judged - len(r.Hosts)
	s += size(itemBytes * (cap(r.Filters) + 4*len(r.Delegated)))
	for i := range r.Placements {
		p := &r.Placements[i]
		s += size(placementBytes+len(p.InstanceID)+itemBytes*(len(p.Alternates)+len(p.Held)+2*len(p.Pools))) +
			mapSize(len(p.Weights))
	}
	return r, s
}

func (s *size) summary(req *scheduler.Request) Summary {
	summary := Summary{
		ProjectID: s.text(req.ProjectID, maxText), AvailabilityZone: s.text(req.AvailabilityZone, maxText),
		Flavor: s.text(flavorName(&req.Flavor), maxText), VCPUs: req.Flavor.VCPUs, MemoryMB: req.Flavor.MemoryMB,
		RootGB:    req.Flavor.RootGB,
		Instances: max(req.Count, len(req.InstanceIDs), 1), InstanceIDs: s.texts(req.InstanceIDs, scheduler.MaxInstances),
		Hints:  copyMap(s, req.Hints, func(values []string) []string { return s.texts(values, maxValues) }),
		Labels: copyMap(s, req.Labels, func(value string) string { return s.text(value, maxText) }),
		Move:   req.Move, DryRun: req.DryRun,
	}
	volumes := slices.Concat(req.Volumes, req.NewVolumes)
	for _, v := range volumes[:min(len(volumes), scheduler.MaxVolumes)] {
		summary.Volumes = append(summary.Volumes, Volume{ID: s.text(v.ID, maxText), SizeGB: v.SizeGB})
		*s += itemBytes
	}
	return summary
}

func flavorName(f *hoststate.Flavor) string {
	if f.Name != "" {
		return f.Name
	}
	return f.ID
}

func splitVerdicts(all []scheduler.Verdict) (passed, rejected []scheduler.Verdict) {
	at := sort.Search(len(all), func(i int) bool { return !all[i].Passed })
	return all[:at], all[at:]
}

// verdicts keeps the best hosts, and up to half the room for rejected ones.
func (s *size) verdicts(passed, rejected []scheduler.Verdict) []scheduler.Verdict {
	rejected = rejected[:min(len(rejected), max(maxVerdicts/2, maxVerdicts-len(passed)))]
	kept := slices.Concat(passed[:min(len(passed), maxVerdicts-len(rejected))], rejected)
	for i := range kept {
		v := &kept[i]
		if v.Weight != nil { // It points into the weights of every host.
			v.Weight = new(*v.Weight)
		}
		v.Reason = s.text(v.Reason, maxText)
		*s += 2*itemBytes + mapSize(len(v.Weights))
	}
	return kept
}

// text returns a copy, because a part of a string keeps the whole alive.
func (s *size) text(text string, most int) string {
	text = strings.Clone(texts.Clip(text, most))
	*s += size(len(text) + len(text)/4)
	return text
}

func (s *size) texts(all []string, most int) []string {
	if len(all) == 0 {
		return nil
	}
	kept := make([]string, min(len(all), most))
	for i := range kept {
		kept[i] = s.text(all[i], maxText)
	}
	*s += size(len(kept) * itemBytes / 2)
	return kept
}

func copyMap[V any](s *size, from map[string]V, keep func(V) V) map[string]V {
	if len(from) == 0 {
		return nil
	}
	kept := make(map[string]V, len(from))
	for key, value := range from {
		kept[s.text(key, maxText)] = keep(value)
	}
	*s += mapSize(len(kept))
	return kept
}

func mapSize(entries int) size {
	if entries == 0 {
		return 0
	}
	return size(mapBytes + itemBytes*entries)
}
