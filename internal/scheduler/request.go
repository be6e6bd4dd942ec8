package scheduler

import "github.com/berth/berth/hoststate"

// HintClaim carries the ids of claims that were made for a boot before Nova
// gave its servers ids. A request with this hint takes over one of those claims
// instead of making another.
const HintClaim = "berth_claim"

// Limits on one request.
const (
	MaxInstances = 1000
	MaxVolumes   = 64
	// MaxAmount bounds every amount of a resource, so that sums stay exact.
	MaxAmount = 1<<31 - 1
	// MaxClaimsPage is the most claims that one call to Claims returns.
	MaxClaimsPage = 1000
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

	// DryRun claims nothing.
	DryRun bool
	// Verdicts fills Decision.Hosts. Explain does too, and adds the wording and
	// each weigher's share.
	Verdicts bool
	Explain  bool
	// Focus, unless nil, explains only a few hosts.
	Focus *Focus
	// PassedOnly leaves rejected hosts out of the verdicts, except on a refusal,
	// and the rest unsorted.
	PassedOnly bool

	// Shortlist says that someone else makes the last choice. The claim then
	// holds the alternates as well, except where a group, pool space or a host's
	// last room is at stake; Placement.Held tells.
	Shortlist bool
	// Replace decides anew even if the instance has a claim, and replaces that.
	// A dry run then disregards that claim.
	Replace bool
	// Labels are stored with each claim, for the caller's own use.
	Labels map[string]string
}
