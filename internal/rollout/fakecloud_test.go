package rollout_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/rollout/driver"
)

// cloudState is what an OpenStack has beyond an inventory. It outlasts Berth's restarts.
type cloudState struct {
	mu sync.Mutex
	// stopped and stuck are by id. A stuck server or volume cannot be migrated.
	stopped, stuck map[string]bool
	// disabledStorage has the reason for each host whose volume service is disabled.
	disabledStorage map[string]string
	down            bool
	// takes is how long a server's move lasts. moving counts those under way, and mostMoving is its peak.
	takes              time.Duration
	moving, mostMoving int
}

// fakeCloud obeys the conditions that Nova and Cinder set, and refuses what they would.
type fakeCloud struct {
	*driver.Inventory
	*cloudState
}

func (r *rig) likeOpenStack() *cloudState {
	state := &cloudState{stopped: map[string]bool{}, stuck: map[string]bool{}, disabledStorage: map[string]string{}}
	r.cloud = func(d *driver.Inventory) rollout.Cloud { return fakeCloud{d, state} }
	return state
}

// do runs a change or a read, unless the cloud is down.
func (c *cloudState) do(work func()) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.down {
		return errors.New("the cloud answered 503")
	}
	work()
	return nil
}

func (c *cloudState) setDown(down bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.down = down
}

func (c *cloudState) isStopped(id string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stopped[id]
}

func (c *cloudState) storageReason(host string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.disabledStorage[host]
}

func (c *cloudState) describe(s *rollout.Server) {
	if s.Running = !c.stopped[s.ID]; !s.Running {
		s.Cold = "SHUTOFF"
	}
	if c.stuck[s.ID] {
		s.Stuck = "it has a share"
	}
}

func (c fakeCloud) Server(ctx context.Context, id string) (rollout.Server, error) {
	server, err := c.Inventory.Server(ctx, id)
	down := c.do(func() { c.describe(&server) })
	return server, errors.Join(err, down)
}

func (c fakeCloud) Servers(ctx context.Context, host string) ([]rollout.Server, error) {
	servers, err := c.Inventory.Servers(ctx, host)
	return servers, errors.Join(err, c.do(func() {
		for i := range servers {
			c.describe(&servers[i])
		}
	}))
}

func (c fakeCloud) Volumes(ctx context.Context, host string) ([]rollout.Volume, error) {
	volumes, err := c.Inventory.Volumes(ctx, host)
	return volumes, errors.Join(err, c.do(func() {
		for i := range volumes {
			if c.stuck[volumes[i].ID] {
				volumes[i].Stuck = "it has a snapshot"
			}
		}
	}))
}

func (c fakeCloud) Services(ctx context.Context, host string) ([]rollout.Service, error) {
	services, err := c.Inventory.Services(ctx, host)
	down := c.do(func() {
		reason := c.disabledStorage[host]
		services = append(services, rollout.Service{ID: host + "@lvm", Host: host, Storage: true, Enabled: reason == "", Reason: reason})
	})
	if err = errors.Join(err, down); err != nil {
		return nil, err
	}
	return services, nil
}

// SetService enables a volume service at the second call; the first takes its reason away.
func (c fakeCloud) SetService(ctx context.Context, service rollout.Service) error {
	var half error
	if err := c.do(func() {
		switch host := strings.TrimSuffix(service.ID, "@lvm"); {
		case !service.Storage:
		case !service.Enabled || c.disabledStorage[host] == "frozen":
			c.disabledStorage[host] = service.Reason
		case strings.HasPrefix(c.disabledStorage[host], "berth: "):
			c.disabledStorage[host], half = "frozen", errors.New("the thaw timed out")
		}
	}); err != nil || service.Storage {
		return errors.Join(err, half)
	}
	return c.Inventory.SetService(ctx, service)
}

func (c fakeCloud) SetRunning(_ context.Context, id string, running bool) error {
	return c.do(func() { c.stopped[id] = !running })
}

func (c fakeCloud) MoveServer(ctx context.Context, move rollout.Move) (string, error) {
	var stuck bool
	if err := c.do(func() {
		stuck, c.moving, c.mostMoving = c.stuck[move.Server], c.moving+1, max(c.mostMoving, c.moving+1)
	}); err != nil {
		return "", err
	}
	err := pause(ctx, c.takes)
	c.cloudState.mu.Lock()
	c.moving--
	c.cloudState.mu.Unlock()
	if stuck {
		err = rollout.Refusal("Nova answered 409")
	}
	if err != nil {
		return "", err
	}
	return c.Inventory.MoveServer(ctx, move)
}

func (c fakeCloud) VolumeAtRest(ctx context.Context, id string) (*hoststate.Volume, error) {
	v, err := volumeCloud{c.Inventory}.VolumeAtRest(ctx, id)
	return v, errors.Join(err, c.do(func() {}))
}

func (c fakeCloud) MoveVolume(ctx context.Context, id, pool, serverID string) error {
	var refused bool
	if err := c.do(func() { refused = c.stuck[id] || c.stopped[serverID] }); err != nil {
		return err
	} else if refused {
		return rollout.Refusal("Cinder answered 400")
	}
	return volumeCloud{c.Inventory}.MoveVolume(ctx, id, pool, serverID)
}

// setHost is the operator's own enabling or disabling. An empty reason enables.
func (r *rig) setHost(host, reason string) {
	require.NoError(r.t, r.plain.SetService(context.Background(), rollout.Service{Host: host, Enabled: reason == "", Reason: reason}))
}

// reason is why a host is disabled, or empty.
func (r *rig) reason(host string) string {
	services, err := r.plain.Services(context.Background(), host)
	require.NoError(r.t, err)
	return services[0].Reason
}

func leftIDs(left []rollout.Left) (ids []string) {
	for _, l := range left {
		ids = append(ids, l.ID)
	}
	slices.Sort(ids)
	return ids
}
