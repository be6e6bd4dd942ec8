package simulate

// Result is what one policy made of a trace.
type Result struct {
	Policy   string `json:"policy"`
	Requests int    `json:"requests"`
	Placed   int    `json:"placed"`
	Refused  int    `json:"refused"`

	RefusedVCPUs    int64 `json:"refused_vcpus"`
	RefusedMemoryMB int64 `json:"refused_memory_mb"`
	// RefusedBy counts the refusals by the filter that removed the last host.
	RefusedBy    map[string]int `json:"refused_by"`
	FirstRefusal *Refusal       `json:"first_refusal"`

	// PeakVCPUs and PeakMemoryMB are the most that the trace's instances held at one time.
	PeakVCPUs    int64 `json:"peak_vcpus"`
	PeakMemoryMB int64 `json:"peak_memory_mb"`

	PeakHostsInUse int `json:"peak_hosts_in_use"`
	// The means are over Timeline.
	MeanHostsInUse       float64 `json:"mean_hosts_in_use"`
	MeanStrandedVCPUs    float64 `json:"mean_stranded_vcpus"`
	MeanStrandedMemoryMB float64 `json:"mean_stranded_memory_mb"`

	// WithVolumes counts the placed instances that have a volume, and Local those beside it.
	WithVolumes int `json:"with_volumes"`
	Local       int `json:"local"`

	// Warnings lists what the scheduler ignored, or left to Nova.
	Warnings []string `json:"warnings,omitempty"`
	// Timeline is evenly spaced from the first arrival to the last.
	Timeline []Sample `json:"timeline"`
}

// Refusal is a request that found no host, and the cloud at that moment.
type Refusal struct {
	Line   int    `json:"line"`
	Reason string `json:"reason"`
	Sample
}

// Sample is the state of the hosts that are enabled and up, and the counts so far.
type Sample struct {
	// At is in the trace's seconds.
	At int64 `json:"at_s"`
	// The utilisations are shares, from 0 to 1, of what may be handed out.
	CPU    float64 `json:"cpu_utilisation"`
	Memory float64 `json:"memory_utilisation"`
	// Pools is nil if no host has a local pool of a known size.
	Pools      *float64 `json:"pool_utilisation"`
	HostsInUse int      `json:"hosts_in_use"`
	// Stranded is what would be left over if the hosts were filled up with one
	// size of instance, averaged over the trace's main sizes.
	StrandedVCPUs    float64 `json:"stranded_vcpus"`
	StrandedMemoryMB float64 `json:"stranded_memory_mb"`

	RefusedVCPUs int64 `json:"refused_vcpus"`
	WithVolumes  int   `json:"with_volumes"`
	Local        int   `json:"local"`
}

func (r *Result) average() {
	n := float64(len(r.Timeline))
	for _, s := range r.Timeline {
		r.MeanHostsInUse += float64(s.HostsInUse)
		r.MeanStrandedVCPUs += s.StrandedVCPUs
		r.MeanStrandedMemoryMB += s.StrandedMemoryMB
	}
	r.MeanHostsInUse /= n
	r.MeanStrandedVCPUs /= n
	r.MeanStrandedMemoryMB /= n
}
