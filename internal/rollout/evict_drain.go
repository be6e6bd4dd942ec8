package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	// maxRounds is how often one controller's pods are evicted from a machine if nothing explains their return.
	maxRounds = 3
	// returnTime is how long a drain watches for the successor of a pod that may come back.
	returnTime = 10 * time.Second
)

// round is the pods that a controller had on the machine when the first of them was evicted.
// A pod that is not among them has come since, and evicting it begins the next round.
type round struct {
	Number int      `json:"number"`
	UIDs   []string `json:"uids"`
}

// awaitedCopy remembers a volume as it was, since between a pod and its successor it looks detached.
type awaitedCopy struct {
	Users []string `json:"users,omitempty"`
	// Holders lists the nodes that had a healthy replica.
	Holders []string `json:"holders,omitempty"`
}

// evictAll is attempt on Kubernetes. Workloads go first, then Longhorn copies what it will,
// and only then do its instance managers go, which serve those copies.
func (d *drainer) evictAll(ctx context.Context, cloud Evictor) error {
	for {
		if err := d.halted(ctx); err != nil {
			return err
		}
		arriving := d.arriving(ctx)
		t, err := d.look(ctx)
		if err != nil {
			return err
		} else if len(t.obstacles) > 0 {
			return refusalOf(t.obstacles)
		}
		if err = d.expectCopies(ctx, cloud, t); err == nil {
			err = d.evictNext(ctx, cloud, t)
		}
		if errors.Is(err, errSetback) {
			continue
		} else if err = cmp.Or(err, arriving); err != nil {
			return err
		}
		return d.complete(ctx, t)
	}
}

// evictNext returns what the drain waits for, or nil if the machine is empty.
func (d *drainer) evictNext(ctx context.Context, cloud Evictor, t *tasks) error {
	workloads := slices.DeleteFunc(slices.Clone(t.servers), func(s Server) bool { return s.Pod.InstanceManager })
	maps.DeleteFunc(d.mayReturn, func(_ string, seen time.Time) bool { return time.Since(seen) > returnTime })
	switch {
	case len(workloads) > 0:
		return d.evictEach(ctx, cloud, workloads)
	case len(d.mayReturn) > 0:
		return errors.New("watching whether an evicted pod comes back despite the cordon")
	case len(t.volumes) > 0:
		return d.awaitCopies(t.volumes)
	}
	return d.evictEach(ctx, cloud, t.servers)
}

// lookAtNode is look on Kubernetes.
func (d *drainer) lookAtNode(ctx context.Context, c chooser, cloud Evictor, pods []Server) (_ *tasks, err error) {
	if d.volumes, err = d.Cloud.Volumes(ctx, d.it.Hosts[0]); err != nil {
		return nil, err
	}
	for i := range d.volumes {
		if v := &d.volumes[i]; len(v.AttachedTo) == 0 {
			v.AttachedTo = d.it.Evictions.Awaited[v.ID].Users
			for _, name := range v.AttachedTo {
				v.Longhorn.Users = append(v.Longhorn.Users, User{Pod: Pod{Name: name}})
			}
		}
	}
	for i := range pods {
		if why := d.it.Evictions.cameBack(&pods[i]); why != "" {
			pods[i].Stuck = why
			delete(d.mayReturn, pods[i].Pod.Controller)
		}
	}
	return c.triageNode(cloud.Storage(), d.it.Hosts, contents{pods, d.volumes}, d.setbacks)
}

// cameBack says why evicting a pod would be of no use, or is empty.
func (e *evictions) cameBack(pod *Server) string {
	switch last := e.Rounds[pod.Pod.Controller]; {
	case last.Number == 0 || slices.Contains(last.UIDs, pod.UID):
		return ""
	case pod.Pod.Returns != "":
		return "it came back after an eviction, as " + pod.Pod.Returns
	case last.Number >= maxRounds:
		return fmt.Sprintf("its controller has put a pod back on the node %d times", last.Number)
	}
	return ""
}

func (d *drainer) evictEach(ctx context.Context, cloud Evictor, pods []Server) (waiting error) {
	for i := range pods {
		if err := d.halted(ctx); err != nil {
			return err
		}
		err := d.evict(ctx, cloud, &pods[i], pods)
		if errors.Is(err, errSetback) {
			return err
		}
		waiting = cmp.Or(waiting, err)
	}
	return waiting
}

// evict returns errSetback, or what to wait for. all has the pods that are to go with this one.
func (d *drainer) evict(ctx context.Context, cloud Evictor, pod *Server, all []Server) error {
	if pod.Pod.Returns != "" {
		d.mayReturn[pod.Pod.Controller] = time.Now()
	}
	if err := pod.checkNotBusy(); err != nil {
		return err
	}
	err := cloud.Evict(ctx, *pod)
	if err != nil && pod.Pod.InstanceManager && !refused(err) && d.stalled(pod.ID) {
		err = Refusef("nothing on the node should hold it, but Longhorn has kept its disruption budget for %s; "+
			"longhorn-manager's log says why (%v)", d.StallTimeout, err)
	}
	if refused(err) {
		d.setbacks[pod.ID] = setback{why: err.Error()}
		return errSetback
	} else if err != nil {
		return err
	}
	d.record(ctx, func(now time.Time) {
		d.it.Evictions.count(pod, all)
		d.it.Moves = append(d.it.Moves, Move{Server: pod.ID, From: pod.Host})
		d.it.note(now, "evicted %s", pod.ID)
	})
	return fmt.Errorf("waiting for %s to end", pod.ID)
}

func (e *evictions) count(evicted *Server, all []Server) {
	controller := evicted.Pod.Controller
	if slices.Contains(e.Rounds[controller].UIDs, evicted.UID) {
		return
	}
	next := round{Number: e.Rounds[controller].Number + 1}
	for i := range all {
		if all[i].Pod.Controller == controller {
			next.UIDs = append(next.UIDs, all[i].UID)
		}
	}
	if e.Rounds == nil {
		e.Rounds = map[string]round{}
	}
	e.Rounds[controller] = next
}

// expectCopies stores the copies to wait for, before any pod is evicted for them, and notes those that are done.
func (d *drainer) expectCopies(ctx context.Context, cloud Evictor, t *tasks) error {
	c, err := d.choose(ctx)
	if err != nil {
		return err
	}
	before, awaited := d.it.Evictions.Awaited, map[string]awaitedCopy{}
	for _, left := range t.left { // Its users still decide which choice is for it.
		if was, found := before[left.ID]; found {
			awaited[left.ID] = was
		}
	}
	for i := range t.volumes {
		v := &t.volumes[i]
		if was, found := before[v.ID]; found {
			awaited[v.ID] = was
			continue
		}
		if v.Longhorn.building(d.it.Hosts) == "" {
			if _, _, err := c.targetFor(ctx, cloud, d.it.Hosts, v); refused(err) {
				d.setbacks[v.ID] = setback{why: err.Error()}
				return errSetback
			} else if err != nil {
				return err
			}
		}
		awaited[v.ID] = awaitedCopy{Users: v.AttachedTo, Holders: v.Longhorn.holders()}
	}
	if maps.EqualFunc(before, awaited, func(awaitedCopy, awaitedCopy) bool { return true }) {
		return nil
	}
	d.record(ctx, func(now time.Time) {
		for i := range d.volumes {
			v := &d.volumes[i]
			was, wasAwaited := before[v.ID]
			if _, still := awaited[v.ID]; wasAwaited && !still {
				d.it.noteCopy(now, v, was)
			}
		}
		d.it.Evictions.Awaited = awaited
		d.it.markDirty()
	})
	return ctx.Err()
}

func (r *Replicated) holders() (nodes []string) {
	for _, replica := range r.Replicas {
		if replica.Healthy {
			nodes = append(nodes, replica.Host)
		}
	}
	return nodes
}

func (it *item) noteCopy(now time.Time, v *Volume, was awaitedCopy) {
	for _, node := range v.Longhorn.holders() {
		if !slices.Contains(was.Holders, node) {
			it.Moves = append(it.Moves, copyOf(v, it.Hosts, node))
			it.note(now, "volume %s has a healthy replica on %s", v.ID, node)
			return
		}
	}
}

// copyOf is the move that Longhorn makes. to may be unknown.
func copyOf(v *Volume, machine []string, to string) Move {
	move := Move{Volume: v.ID, From: machine[0], To: to, CopyGB: v.SizeGB}
	if len(v.AttachedTo) > 0 {
		move.Server = v.AttachedTo[0]
	}
	return move
}

// awaitCopies gives up on a copy that does not begin. One that has begun may take as long as the drain may.
func (d *drainer) awaitCopies(volumes []Volume) (waiting error) {
	for i := range volumes {
		v := &volumes[i]
		if node := v.Longhorn.building(d.it.Hosts); node != "" {
			delete(d.waitingSince, v.ID)
			waiting = cmp.Or(waiting, fmt.Errorf("waiting for Longhorn to copy volume %s to %s", v.ID, node))
			continue
		}
		why := "Longhorn has not begun to copy it"
		if users := v.Longhorn.Users; len(users) > 0 && users[0].Host == "" {
			why += ", and " + users[0].Name + " has no node"
		} else if len(users) > 0 {
			why += fmt.Sprintf(", and %s is on %s", users[0].Name, users[0].Host)
		}
		if d.stalled(v.ID) {
			d.setbacks[v.ID] = setback{why: fmt.Sprintf("after %s, %s", d.StallTimeout, why)}
			return errSetback
		}
		waiting = cmp.Or(waiting, fmt.Errorf("waiting for volume %s: %s", v.ID, why))
	}
	return waiting
}
