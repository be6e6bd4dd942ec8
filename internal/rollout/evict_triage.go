package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/texts"
)

// nodeTriage is [chooser.triage] on Kubernetes. The tasks' volumes are those that Longhorn
// will copy off the machine by itself, once it is cordoned or their pods have left.
type nodeTriage struct {
	chooser
	*tasks
	StorageSettings
	machine  []string
	setbacks map[string]setback
	// managers lists Longhorn's instance managers on the machine.
	managers []Server
}

// triageNode takes all of the cluster's volumes.
func (c chooser) triageNode(
	settings StorageSettings, machine []string, on contents, setbacks map[string]setback,
) (*tasks, error) {
	n := &nodeTriage{chooser: c, tasks: &tasks{}, StorageSettings: settings, machine: machine, setbacks: setbacks}
	for i := range on.servers {
		if s := &on.servers[i]; s.Pod.InstanceManager {
			n.managers = append(n.managers, *s)
		} else {
			c.triageServer(n.tasks, s, setbacks[s.ID])
		}
	}
	err := c.scheduler.View(func(s *hoststate.Snapshot) {
		for i := range on.volumes {
			n.addVolume(s, &on.volumes[i])
		}
	})
	n.addManagers(on.volumes)
	return n.tasks, err
}

// stayingUser names a pod that uses a volume on the machine, and is not evicted.
func (n *nodeTriage) stayingUser(v *Volume) string {
	for _, user := range v.Longhorn.Users {
		left := slices.ContainsFunc(n.left, func(l Left) bool { return l.ID == user.Name })
		if slices.Contains(n.machine, user.Host) && (user.Fixed || left) {
			return user.Name
		}
	}
	return ""
}

// addManagers leaves the instance managers if a volume stays attached: under no policy would Longhorn let them go.
func (n *nodeTriage) addManagers(volumes []Volume) {
	at := slices.IndexFunc(volumes, func(v Volume) bool {
		return slices.Contains(n.machine, v.Longhorn.AttachedOn) && n.stayingUser(&v) != ""
	})
	for i := range n.managers {
		if s := &n.managers[i]; at < 0 {
			n.triageServer(n.tasks, s, n.setbacks[s.ID])
		} else {
			why := fmt.Sprintf("%s serves volume %s to %s", s.ID, volumes[at].ID, n.stayingUser(&volumes[at]))
			n.left = append(n.left, Left{Ref: s.Ref, Kind: "server", Choice: AcceptOutage, Why: why})
		}
	}
}

func (n *nodeTriage) addVolume(s *hoststate.Snapshot, v *Volume) {
	here, elsewhere := v.Longhorn.on(n.machine)
	if here == nil || n.discards(v) {
		return
	}
	var spare, protected bool // Longhorn does not count a replica on a cordoned node.
	for _, r := range elsewhere {
		if h := s.Host(r.Host); r.Healthy && !r.Unusable && h != nil && h.Up && !slices.Contains(n.closed, r.Host) {
			spare, protected = true, protected || h.Enabled
		}
	}
	// With no healthy replica left, Longhorn salvages the volume from a failed one.
	faulted := !slices.ContainsFunc(v.Longhorn.Replicas, Replica.healthy)
	sole := !spare && slices.ContainsFunc(here, func(r Replica) bool { return r.Healthy || r.Failed && faulted })
	held := n.holds(v, !protected && slices.ContainsFunc(here, Replica.used))
	if !sole && !held {
		return
	}
	why := cmp.Or(n.setbacks[v.ID].why, n.whyNoCopy(v, held))
	waived := n.spec.forVolume(v.ID, v.AttachedTo).leaves() && !held
	if why == "" && !waived && n.spec.Choices[v.ID] != Stop {
		n.volumes = append(n.volumes, *v)
		return
	}
	n.stuck = n.stuck || n.setbacks[v.ID].why != "" && !waived
	if sole {
		n.addSoleCopy(v, why)
	}
	if held {
		n.addHeld(v, cmp.Or(why, "its choice is stop"))
	}
}

// discards reports whether a volume will be deleted once the machine's pods have been evicted.
func (n *nodeTriage) discards(v *Volume) bool {
	return v.Longhorn.Transient && n.stayingUser(v) == "" &&
		!slices.ContainsFunc(v.Longhorn.Users, func(u User) bool { return !slices.Contains(n.machine, u.Host) })
}

// holds reports whether Longhorn keeps the instance managers' disruption budgets for a volume's replica
// on the machine. It does not matter if there are none, or the operator has named them all, to be left where they are.
func (n *nodeTriage) holds(v *Volume, last bool) bool {
	if !slices.ContainsFunc(n.managers, func(s Server) bool { return !n.spec.Choices[s.ID].leaves() }) {
		return false
	}
	switch n.Policy {
	case AlwaysAllow:
		return false
	case AllowIfStopped:
		return last && n.keepsRunning(v)
	case EvictAll:
		return true
	default:
		return last
	}
}

// keepsRunning reports whether a volume will be attached, somewhere, once the machine's pods have been evicted.
func (n *nodeTriage) keepsRunning(v *Volume) bool {
	l := v.Longhorn
	if l.AttachedOn != "" && !slices.Contains(n.machine, l.AttachedOn) || n.stayingUser(v) != "" {
		return true
	}
	return l.Locality != hoststate.StrictLocal && slices.ContainsFunc(l.Users, func(u User) bool { return !u.Strict })
}

func (p DrainPolicy) evictsReplicas() bool { return p == EvictAll || p == EvictIfLast }

// whyNoCopy says why Longhorn will not copy a volume off the machine, or is empty.
func (n *nodeTriage) whyNoCopy(v *Volume, held bool) string {
	l := v.Longhorn
	healthy := len(slices.DeleteFunc(slices.Clone(l.Replicas), func(r Replica) bool { return !r.Healthy }))
	switch {
	case l.Locality == hoststate.StrictLocal:
		return "it is strict-local"
	case n.NoRebuilds:
		return "concurrent-replica-rebuild-per-node-limit is 0"
	case healthy == 0 && slices.ContainsFunc(l.Replicas, Replica.used):
		return "all of its replicas have failed"
	case held && n.Policy.evictsReplicas(), l.building(n.machine) != "":
		return ""
	case l.Locality != hoststate.BestEffort:
		return "its dataLocality is not best-effort"
	case len(l.Users) == 0:
		return "no pod uses it"
	case healthy < l.Wanted:
		return fmt.Sprintf("it has only %d of its %d replicas", healthy, l.Wanted)
	case n.stayingUser(v) != "":
		return n.stayingUser(v) + " stays on the node"
	case slices.ContainsFunc(l.Users, func(u User) bool { return u.Strict }):
		return "berth/data-locality is strict-local, which keeps its pod here"
	}
	return ""
}

func (n *nodeTriage) addSoleCopy(v *Volume, why string) {
	situation, field := soleCopySituation(v, v.AttachedTo)
	if choice := n.spec.forVolume(v.ID, v.AttachedTo); choice.leaves() {
		n.left = append(n.left, Left{Ref: v.ref(), Kind: "volume", Choice: choice, Why: situation})
		return
	}
	if why != "" {
		situation += ", and it will not be copied elsewhere: " + why
	}
	n.obstruct(v.ID, situation, field, nil)
}

// addHeld adds an obstacle that no choice for the volume gets past.
func (n *nodeTriage) addHeld(v *Volume, why string) {
	what, remedies := "the last replica", []string{"give it a healthy replica on an uncordoned node"}
	if v.Longhorn.Locality == hoststate.StrictLocal {
		remedies = nil
	}
	policies := []DrainPolicy{AlwaysAllow}
	if !n.keepsRunning(v) {
		policies = []DrainPolicy{AllowIfStopped}
	}
	if n.Policy == EvictAll {
		what, remedies = "a replica", nil
		if _, elsewhere := v.Longhorn.on(n.machine); slices.ContainsFunc(elsewhere, Replica.healthy) {
			policies = []DrainPolicy{BlockIfLast}
		}
	}
	if healthy := slices.ContainsFunc(v.Longhorn.Replicas, Replica.healthy); healthy && !n.Policy.evictsReplicas() &&
		!n.NoRebuilds && v.Longhorn.Locality != hoststate.StrictLocal {
		policies = append([]DrainPolicy{EvictIfLast}, policies...)
	}
	remedies = append(remedies, "set node-drain-policy to "+texts.Series(policies, "or"))
	var names []string
	for i := range n.managers {
		names = append(names, n.managers[i].ID)
	}
	remedies = append(remedies, "overrule it with the choice accept-outage for "+strings.Join(names, " and "))
	n.obstacles = append(n.obstacles, Remark{ID: v.ID, Message: fmt.Sprintf(
		"Longhorn's node-drain-policy, %.80s, blocks the drain while the node has %s of volume %s, which stays: %s; %s",
		n.Policy, what, v.ID, why, strings.Join(remedies, ", or "))})
}

// triedNodes is how many of the nodes with room are checked against a pod. Past that, one is assumed to fit.
const triedNodes = 8

// targetFor returns a node, and its pool, to which a volume of the tasks' could be copied. If the volume
// follows a pod, that must be able to go there too. The error is a Refusal if there is no such node.
func (c chooser) targetFor(ctx context.Context, cloud Evictor, machine []string, v *Volume) (node, pool string, _ error) {
	l, settings := v.Longhorn, cloud.Storage()
	req := &scheduler.Request{DryRun: true, IgnoreHosts: slices.Concat(machine, c.closed)}
	req.Volumes = []hoststate.VolumeRequest{{SizeGB: v.SizeGB, Type: l.Type, Locality: hoststate.StrictLocal}}
	for _, r := range l.Replicas {
		if r.Healthy && !settings.SharedNodes {
			req.IgnoreHosts = append(req.IgnoreHosts, r.Host)
		}
	}
	lacking, follows := "no other node without a replica of it is in service and has room for it", ""
	if !settings.Policy.evictsReplicas() && len(l.Users) > 0 {
		if user := l.Users[0]; user.Host == "" || slices.Contains(machine, user.Host) {
			follows = user.Name
		} else {
			req.Hosts, lacking = []string{user.Host}, fmt.Sprintf("%s, where its pod is, cannot take it", user.Host)
		}
	}
	for tried := 0; ; tried++ {
		decision, err := c.scheduler.Schedule(ctx, req)
		if refused(asRefusal(err)) {
			return "", "", Refusal(lacking)
		} else if err != nil {
			return "", "", err
		}
		placement := &decision.Placements[0]
		if node = placement.Host; len(placement.Pools) > 0 {
			pool = placement.Pools[0].Pool
		}
		if follows == "" || tried == triedNodes {
			return node, pool, nil
		}
		misfit, err := cloud.Misfit(ctx, follows, node)
		if errors.Is(err, hoststate.ErrNotFound) || err == nil && !misfit.Certain {
			return node, pool, nil
		} else if err != nil {
			return "", "", err
		}
		lacking = fmt.Sprintf("%s can go to no node that has room for it (on %s, %s)", follows, node, misfit.Why)
		req.IgnoreHosts = append(req.IgnoreHosts, node)
	}
}
