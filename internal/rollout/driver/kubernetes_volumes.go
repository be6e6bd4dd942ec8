package driver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/kubernetes"
	"github.com/berth/berth/internal/rollout"
)

// Storage has Longhorn's defaults on a cluster without it, where they bear on nothing.
func (d Kubernetes) Storage() rollout.StorageSettings {
	return rollout.StorageSettings{
		Policy:      rollout.DrainPolicy(d.Source.Setting("node-drain-policy")),
		NoRebuilds:  d.Source.Setting("concurrent-replica-rebuild-per-node-limit") == "0",
		SharedNodes: d.Source.Setting("replica-soft-anti-affinity") == "true",
	}
}

// Volumes lists Longhorn's, wherever they are, in id order.
func (d Kubernetes) Volumes(ctx context.Context, host string) (volumes []rollout.Volume, _ error) {
	all := d.Source.LonghornReplicas()
	if len(all) == 0 {
		return nil, nil
	}
	users, err := d.users(ctx, host)
	for i := range all {
		v := &all[i]
		volume := rollout.Volume{Volume: hoststate.Volume{ID: v.ID, SizeGB: v.SizeGB}, Longhorn: &rollout.Replicated{
			Locality: v.Locality, Type: v.Type, Wanted: v.Wanted, AttachedOn: v.AttachedOn, Users: users[v.ID],
			Transient: v.Transient,
		}}
		for _, replica := range v.Replicas {
			volume.Longhorn.Replicas = append(volume.Longhorn.Replicas, rollout.Replica(replica))
		}
		for _, user := range users[v.ID] {
			volume.AttachedTo = append(volume.AttachedTo, user.Name)
		}
		volumes = append(volumes, volume)
	}
	return volumes, err
}

// users lists pods by volume. Those on the host and those with no node are read
// afresh. The rest come from the watch, as a drain asks at every poll.
func (d Kubernetes) users(ctx context.Context, host string) (map[string][]rollout.User, error) {
	pods, err := d.pods(ctx, onNode(host))
	if err == nil && host != "" {
		var pending []pod
		pending, err = d.pods(ctx, podQuery{field: fields.OneTermEqualSelector("spec.nodeName", "")})
		pods = append(pods, pending...)
	}
	if err != nil {
		return nil, err
	}
	users, seen := map[string][]rollout.User{}, map[string]bool{}
	add := func(p *kubernetes.Pod, node string, fixed bool) {
		if seen[p.UID] {
			return
		}
		seen[p.UID] = true
		volumes, _ := d.Source.StorageOf(p)
		for i := range volumes {
			users[volumes[i].ID] = append(users[volumes[i].ID], rollout.User{
				Pod: rollout.Pod{Name: p.Namespace + "/" + p.Name, Host: node}, UID: p.UID, Fixed: fixed,
				Strict: volumes[i].Locality == hoststate.StrictLocal,
			})
		}
	}
	for i := range pods {
		add(&pods[i].claims, pods[i].Spec.NodeName, pods[i].fixed())
	}
	if host != "" {
		for _, p := range d.Source.Placed() {
			if p.Node != host {
				add(&p.Pod, p.Node, false)
			}
		}
	}
	return users, nil
}

// replicated leaves out the volumes that are meant to have one replica. That may
// follow its pod from node to node, and there is no second one to wait for.
func (d Kubernetes) replicated() (volumes []hoststate.Volume) {
	for _, v := range d.Source.LonghornReplicas() {
		var pools []string
		for _, replica := range v.Replicas {
			if replica.Healthy && !replica.Unusable {
				pools = append(pools, replica.Pool)
			}
		}
		if v.Wanted > 1 && pools != nil {
			volumes = append(volumes, hoststate.Volume{ID: v.ID, SizeGB: v.SizeGB, Host: pools[0], Replicas: pools[1:]})
		}
	}
	return volumes
}

// addStorage gives a pod the volumes that it should be beside, and says whether a repair may evict it for them.
func (d Kubernetes) addStorage(server *rollout.Server, p *pod) {
	volumes, pinned := d.Source.StorageOf(&p.claims)
	ephemeral, arriving := p.claims.Ephemeral(), ""
	for i := range volumes {
		v := &volumes[i]
		if v.Shared {
			continue
		}
		server.Pod.SingleNodeVolumes = append(server.Pod.SingleNodeVolumes, v.ID)
		if v.Locality == hoststate.LocalityDisabled {
			continue
		}
		server.Volumes = append(server.Volumes, v.Volume)
		if slices.ContainsFunc(v.Unfinished, func(pool string) bool { return strings.HasPrefix(pool, server.Host+"@") }) {
			arriving = v.ID
		}
	}
	switch why := &server.Pod.Unrepairable; {
	case server.Volumes == nil:
	case arriving != "":
		*why = fmt.Sprintf("Longhorn is copying volume %s to its node now", arriving)
	case ephemeral != "":
		*why = fmt.Sprintf("its ephemeral volume %s would be deleted", ephemeral)
	case pinned != "":
		*why = fmt.Sprintf("its persistent volume %s has a node affinity", pinned)
	case p.controller().Kind == "Job":
		*why = "it is a Job's, which would start over"
	case p.namesItsNode():
		*why = "its controller sets its nodeName"
	case !slices.Contains(d.Schedulers, p.Spec.SchedulerName):
		*why = fmt.Sprintf("its scheduler, %s, is not in locality.scheduler_names, so it may not ask Berth",
			p.Spec.SchedulerName)
	}
}
