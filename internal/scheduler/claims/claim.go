package claims

import (
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/decide"
	"github.com/berth/berth/internal/scheduler/pools"
)

// Claim is what is held for one instance, for its boot or for a move. Its JSON
// is the stored form, under store.FormatVersion. A Claim never changes once the
// ledger has it, so callers must treat its slices and maps as read-only.
//
// On an inventory a claim lasts until it is released. On a live cloud:
//
//	made ──► the cloud shows the instance ──► settled ──► deleted, once no
//	  │                                                   replica can still lack it
//	  └────► released, reported gone, or expired ───────► deleted
//
// Each pool hold ends by itself, when the pool's figures include the volume.
type Claim struct {
	InstanceID string `json:"instance_id"`
	Host       string `json:"host"`
	// AlsoHeld lists the alternates on which room is held too.
	AlsoHeld []string `json:"also_held,omitempty"`
	Move     bool     `json:"move,omitempty"`
	// From lists the hosts that had the instance when its move was claimed.
	From []string `json:"from,omitempty"`

	ProjectID string            `json:"project_id,omitempty"`
	GroupID   string            `json:"group_id,omitempty"`
	Resources map[string]int64  `json:"resources,omitempty"`
	Pools     []decide.PoolHold `json:"pools,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
	// Holding is on Host. Its topology is held until the compute node counts the instance.
	decide.Holding
	// Volumes lists the ids of the existing volumes that the request named.
	Volumes []string `json:"volumes,omitempty"`

	// Expects lists the volumes that Nova will ask Cinder for, under one of RequestIDs.
	Expects    []decide.ExpectedVolume `json:"expects,omitempty"`
	RequestIDs []string                `json:"request_ids,omitempty"`

	// ImageProperties is kept only while ImagePropertiesWeigher is on.
	ImageProperties []string `json:"image_properties,omitempty"`

	// Hints and Needs are kept only on an inventory, for a later move. Older claims have no Needs.
	Hints hoststate.Hints `json:"scheduler_hints,omitempty"`
	Needs *decide.Needs   `json:"needs,omitempty"`
	// VolumeMove says that InstanceID is a volume's, and that the claim holds only pool space.
	VolumeMove bool `json:"volume_move,omitempty"`
	// ForBoot is set on the claim of a volume that a boot expected.
	ForBoot *pools.Locality `json:"for_boot,omitempty"`

	// BootFingerprint is set on a provisional claim, whose id Berth made up. Only a
	// request with the same one may take the claim over.
	BootFingerprint string `json:"boot_fingerprint,omitempty"`
	// A repeat of the request, known by its Fingerprint, gets the same answer.
	Fingerprint string   `json:"fingerprint"`
	Weight      float64  `json:"weight"`
	Local       *bool    `json:"local,omitempty"`
	Alternates  []string `json:"alternates,omitempty"`

	// Accepted says that the cloud has acknowledged the instance's id.
	Accepted  bool      `json:"accepted,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	// ExpiresAt and SettledAt are set only on a live cloud.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	SettledAt time.Time `json:"settled_at,omitzero"`
}

// Amendment is what was learnt after a claim was made. Any amendment, an empty
// one too, restarts the time that the claim has before it expires.
type Amendment struct {
	Volumes []CreatedVolume
}

// CreatedVolume reports on a volume for which a claim holds room. The hold then
// outlives the claim's expiry, until a report of the pool is later than At.
type CreatedVolume struct {
	// Volume is PoolChoice.Volume.
	Volume int
	ID     string
	// At is a time, by the cloud's clock, at which the pool had the volume.
	At time.Time
	// Elsewhere says that the volume is not on the pool after all, and ends the hold.
	Elsewhere bool
}

// LabelOverride marks the claim of a move that an operator has allowed in spite of the
// server's own rules. Whoever else is asked about that move gives the claim's host.
const LabelOverride = "override"

// overrides reports whether the claim settles a request, whatever the filters would say.
func (c *Claim) overrides(req *decide.Request) bool {
	return c.Move && c.Labels[LabelOverride] != "" && req.Labels[LabelOverride] == ""
}

const moveSuffix = "/move"

func claimKey(instanceID string, move bool) string {
	if move {
		return instanceID + moveSuffix
	}
	return instanceID
}

func (c *Claim) key() string { return claimKey(c.InstanceID, c.Move) }

func (c *Claim) hosts() []string { return append([]string{c.Host}, c.AlsoHeld...) }

func (c *Claim) settled() bool { return !c.SettledAt.IsZero() }

// open reports whether the claim still holds anything.
func (c *Claim) open() bool {
	return !c.settled() || slices.ContainsFunc(c.Pools, func(hold decide.PoolHold) bool { return hold.EndedAt.IsZero() })
}

// hold sets the holding. Its allocation has the last word on the resources, as some have two forms.
func (c *Claim) hold(holding decide.Holding) {
	if c.Holding = holding; holding.Allocation == nil {
		return
	}
	c.Resources = map[string]int64{}
	for _, amounts := range holding.Allocation.Resources {
		for class, amount := range amounts {
			c.Resources[class] += amount
		}
	}
}

// revised returns a copy whose fields and pool holds may be changed.
func (c *Claim) revised() *Claim {
	next := *c
	next.Pools = slices.Clone(c.Pools)
	return &next
}
