package decide

import "github.com/berth/berth/hoststate"

// HintClaim carries the ids of claims that were made for a boot before Nova
// gave its servers ids. A request with this hint takes over one of those claims
// instead of making another, if it was made for the same boot.
const HintClaim = "berth_claim"

// Limits on one request.
const (
	MaxInstances = 1000
	MaxVolumes   = 64
	// MaxAmount bounds every amount of a resource, so that sums stay exact.
	MaxAmount = 1<<31 - 1
)

// Request asks for hosts for one or more equal instances, all or nothing.
// Schedule does not change it.
type Request struct {
	hoststate.Request
	// Count is the number of instances; 0 means one for each of InstanceIDs, or 1.
	Count int
	// InstanceIDs has Count ids, or none to have them made up. A move needs them.
	InstanceIDs []string

	// Hosts, unless nil, are the only candidates. Unknown names are skipped.
	// Without them a move leaves out the instance's present host.
	Hosts       []string
	IgnoreHosts []string
	// IgnoreSets is IgnoreHosts for long lists that many requests share.
	IgnoreSets []*HostSet

	// DryRun claims nothing.
	DryRun bool
	// Verdicts fills Decision.Hosts. Explain does too, and adds the wording and
	// each weigher's share.
	Verdicts bool
	Explain  bool
	// Focus, unless nil, explains only a few hosts.
	Focus *Focus

	// Shortlist has the claim hold the alternates too, as someone else may pick one.
	// It holds just one host if the instance is in a group, needs pool space, or
	// would take a host's last room; Placement.Held tells.
	Shortlist bool
	// Chooser says who picks the host from the plan.
	Chooser Chooser
	// OpenOffers are those that the Chooser ByOwnScore has had before.
	OpenOffers []OpenOffer
	// Arrived says that the cloud may list the instance already, though not yet its volumes.
	Arrived bool
	// Batch says that the chooser places further instances among the hosts that this plan allows.
	Batch bool
	// Delegated lists what the caller knows that only Nova can judge, such as a port.
	Delegated []Delegation
	// CinderPlaces says that the instance gets new volumes wherever Cinder puts them.
	CinderPlaces bool
	// NewVolumes lists the volumes that Nova will ask Cinder for, under GlobalRequestID.
	// They count among Volumes, and end CinderPlaces, if Cinder then asks Berth for their pools.
	NewVolumes      []hoststate.VolumeRequest
	GlobalRequestID string
	// Replace decides anew even if the instance has a claim, and replaces that.
	// A dry run then disregards that claim.
	Replace bool
	// Final is set if Berth stands in for nova-scheduler.
	Final *Final
	// Labels are stored with each claim, for the caller's own use.
	Labels map[string]string
	// ServerName, if it is known, goes in the record of the decision.
	ServerName string
}

// OneInstance returns a dry run of one new instance of the request, with no explanation and no shortlist.
func (r *Request) OneInstance() *Request {
	one := *r
	one.Count, one.InstanceIDs, one.DryRun = 1, nil, true
	one.Explain, one.Verdicts, one.Focus, one.Shortlist = false, false, nil, false
	return &one
}

// Chooser is whoever makes the last choice of host.
type Chooser int

// The choosers. The last three take one instance at a time, and those behind the shim need Request.Verdicts.
const (
	// Berth's first choice is final.
	Berth Chooser = iota
	// NovaUnlessPinned is Berth if the plan may be pinned, and otherwise Nova.
	NovaUnlessPinned
	// InOrder tries the preferred hosts first, as Nova does behind the shim.
	InOrder
	// AtRandom draws among the allowed hosts, as Nova does with a host_subset_size.
	AtRandom
	// ByOwnScore adds scores of its own, as kube-scheduler does. It is made an [Offer], by a dry run.
	ByOwnScore
)
