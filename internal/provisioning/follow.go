package provisioning

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/texts"
	"github.com/berth/berth/internal/support/wait"
)

const (
	concurrentLookups = 8
	// targetLag is how long Cinder is given to allocate a migration's target, once the migration has begun.
	targetLag = 10 * time.Second
)

// unallocated lists the statuses in which a volume may not have its room yet. One that is downloading has.
var unallocated = []string{"creating", "extending", "retyping"}

// Follower tells the claims ledger what became of the volumes and boots for which it holds pool space.
type Follower struct {
	Session *openstack.Session
	Ledger  interface {
		Unconfirmed() []scheduler.Unconfirmed
		Renew(ctx context.Context, u scheduler.Unconfirmed) error
		Confirm(ctx context.Context, u scheduler.Unconfirmed, at time.Time, pools ...string) error
	}
}

// progress is that of a volume, or of a boot. If it is not busy and has no pools, the room will not be used.
type progress struct {
	busy  bool
	pools []string
	at    time.Time
}

// Follow asks the cloud once about each unconfirmed claim. A claim whose lookup fails is kept until it expires.
func (f Follower) Follow(ctx context.Context) error {
	var failure atomic.Pointer[error]
	claims := f.Ledger.Unconfirmed()
	err := wait.Each(ctx, concurrentLookups, claims, func(ctx context.Context, u scheduler.Unconfirmed) error {
		if err := f.follow(ctx, u); err != nil {
			failure.Store(&err)
		}
		return nil
	})
	if last := failure.Load(); last != nil {
		return *last
	}
	return err
}

func (f Follower) follow(ctx context.Context, u scheduler.Unconfirmed) error {
	if !texts.IsUUID(u.InstanceID) {
		return nil
	}
	read := f.serverProgress
	if u.VolumeMove {
		read = f.volumeProgress
	}
	switch p, err := read(ctx, u); {
	case openstack.Missing(err):
		return f.Ledger.Confirm(ctx, u, time.Time{})
	case err != nil:
		return err
	case !p.busy:
		return f.Ledger.Confirm(ctx, u, p.at, p.pools...)
	case u.ExpiresSoon:
		return f.Ledger.Renew(ctx, u)
	}
	return nil
}

// serverProgress is busy while Nova may yet ask for volumes. If it has, Cinder did not ask Berth.
func (f Follower) serverProgress(ctx context.Context, u scheduler.Unconfirmed) (progress, error) {
	found, err := openstack.Get[struct{ Status string }](ctx, f.Session.Nova("servers", u.InstanceID), "server")
	return progress{busy: found.Status == "BUILD" || found.Status == "UNKNOWN"}, err
}

type volume struct {
	Status    string
	Migration string                          `json:"migration_status"`
	Host      string                          `json:"os-vol-host-attr:host"`
	Cluster   string                          `json:"cluster_name"`
	UpdatedAt gophercloud.JSONRFC3339MilliNoZ `json:"updated_at"`
}

func (f Follower) volumeProgress(ctx context.Context, u scheduler.Unconfirmed) (progress, error) {
	found, err := openstack.ReadVolumes(ctx, f.Session.Cinder("volumes", u.InstanceID), "volume", openstack.Get[volume])
	pool, at := found.Host, time.Time(found.UpdatedAt)
	// A cluster lists its pools under its own name.
	if cluster, _, _ := strings.Cut(found.Cluster, "#"); cluster != "" {
		pool = cluster + "#" + hoststate.ParseStorageName(found.Host).Pool
	}
	if found.Migration == "migrating" || found.Migration == "completing" { // The copy may take hours.
		return progress{pools: []string{pool, u.Pools[len(u.Pools)-1].Pool}, at: at.Add(targetLag)}, err
	}
	busy := found.Migration == "starting" || slices.Contains(unallocated, found.Status)
	return progress{busy: busy, pools: []string{pool}, at: at}, err
}
