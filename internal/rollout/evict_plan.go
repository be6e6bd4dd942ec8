package rollout

import (
	"context"
	"fmt"
	"slices"
)

// maxChecks bounds the pods and volumes of one plan about which the API server is asked one by one.
const maxChecks = 200

// unchecked finds no fault with any pod, and asks nobody.
type unchecked struct{ Evictor }

func (unchecked) CheckEviction(context.Context, Server) error { return nil }

func (unchecked) Misfit(context.Context, string, string) (Misfit, error) { return Misfit{}, nil }

// check spends one of the plan's checks, and returns whom to ask.
func (p *dryRun) check(cloud Evictor) Evictor {
	if p.checks++; p.checks == maxChecks+1 {
		p.warn("", "only the first %d evictions and copies were checked with the API server; plan less to check all",
			maxChecks)
	}
	if p.checks > maxChecks {
		return unchecked{cloud}
	}
	return cloud
}

// drainNode is drain on Kubernetes.
func (p *dryRun) drainNode(ctx context.Context, cloud Evictor, it *item) (err error) {
	if err := p.planHandOver(ctx, cloud, it); err != nil {
		return err
	}
	c, settings, setbacks := p.chooser(), cloud.Storage(), map[string]setback{}
	var on contents
	if on.servers, err = serversOn(ctx, p.cloud, it.Hosts); err != nil {
		return err
	}
	if on.volumes, err = p.cloud.Volumes(ctx, it.Hosts[0]); err != nil {
		return err
	}
	on.volumes = slices.DeleteFunc(on.volumes, func(v Volume) bool {
		here, _ := v.Longhorn.on(it.Hosts)
		return here == nil && !slices.Contains(it.Hosts, v.Longhorn.AttachedOn)
	})
	p.markChoicesUsed(on)
	for i := range on.volumes {
		if v := &on.volumes[i]; v.AttachedTo == nil && slices.Contains(it.Hosts, v.Longhorn.AttachedOn) {
			p.warnOf(it.Name, v.ID, "volume %s is attached to the node, and no pod uses it; "+
				"under any node-drain-policy, Longhorn blocks the drain until it is detached", v.ID)
		}
	}
	t, err := c.triageNode(settings, it.Hosts, on, setbacks)
	if err != nil {
		return err
	}
	for i := range t.servers {
		p.evict(ctx, cloud, it, &t.servers[i], setbacks)
	}
	if t, err = c.triageNode(settings, it.Hosts, on, setbacks); err != nil {
		return err
	}
	for i := range t.volumes {
		if err := p.copy(ctx, c, cloud, it, &t.volumes[i]); refused(err) {
			setbacks[t.volumes[i].ID] = setback{why: err.Error()}
		} else if err != nil {
			return err
		}
	}
	if t, err = c.triageNode(settings, it.Hosts, on, setbacks); err == nil {
		p.report(it, t)
	}
	return err
}

func (p *dryRun) evict(ctx context.Context, cloud Evictor, it *item, pod *Server, setbacks map[string]setback) {
	// An instance manager has a disruption budget until its node is cordoned.
	if !pod.Pod.InstanceManager {
		if err := p.check(cloud).CheckEviction(ctx, *pod); refused(err) {
			setbacks[pod.ID] = setback{why: err.Error()}
			return
		} else if err != nil {
			p.warnOf(it.Name, pod.ID, "%v; the drain would wait", err)
		}
	}
	if pod.Pod.Returns != "" && !p.r.Spec.forServer(pod.ID).leaves() {
		p.plan.Warnings = append(p.plan.Warnings, Remark{
			Host: it.Name, ID: pod.ID, Remedies: []Choice{AcceptOutage}, Message: fmt.Sprintf(
				"%s may come back, as %s, which would stop the drain; %s",
				pod.ID, pod.Pod.Returns, howToGoOn("unmovable", AcceptOutage)),
		})
	}
	it.Moves = append(it.Moves, Move{Server: pod.ID, From: pod.Host})
}

// copy takes the room for a volume on a node that it could go to, so that later copies and waves count it.
func (p *dryRun) copy(ctx context.Context, c chooser, cloud Evictor, it *item, v *Volume) (err error) {
	settings := cloud.Storage()
	node, pool, cause := v.Longhorn.building(it.Hosts), "", "is rebuilding it"
	if node == "" {
		if cause = "copies it to its pod's new node"; settings.Policy.evictsReplicas() {
			cause = fmt.Sprintf("copies it elsewhere, as node-drain-policy is %s", settings.Policy)
		} else {
			cloud = p.check(cloud)
		}
		if node, pool, err = c.targetFor(ctx, cloud, it.Hosts, v); err != nil {
			return err
		}
	}
	p.cloud.copyReplica(*v, it.Hosts, Replica{Host: node, Pool: pool, Healthy: true})
	p.warnOf(it.Name, v.ID, "the drain waits for volume %s: Longhorn %s", v.ID, cause)
	it.Moves, p.plan.CopyGB = append(it.Moves, copyOf(v, it.Hosts, "")), p.plan.CopyGB+v.SizeGB
	return nil
}

// copyReplica replaces a volume's replicas on a machine, and has its pods there go along.
func (s *simulation) copyReplica(v Volume, machine []string, to Replica) {
	next := *v.Longhorn
	here, elsewhere := next.on(machine)
	s.sandbox.MoveVolume(v.SizeGB, here[0].Pool, to.Pool)
	elsewhere = slices.DeleteFunc(elsewhere, func(r Replica) bool { return r.Host == to.Host && !r.Healthy })
	next.Replicas = append(elsewhere, to)
	next.Users = slices.Clone(next.Users)
	for i := range next.Users {
		if user := &next.Users[i]; slices.Contains(machine, user.Host) && !user.Fixed {
			user.Host, next.AttachedOn = to.Host, to.Host
		}
	}
	s.replicated[v.ID] = &next
}
