package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/hoststate/kubernetes"
	"github.com/berth/berth/internal/rollout"
)

// Kubernetes is the [rollout.Cloud] of a cluster. Its servers are pods, as namespace/name.
type Kubernetes struct {
	Source *kubernetes.Source
	// Timeout bounds each call.
	Timeout time.Duration
}

var _ rollout.Evictor = Kubernetes{}

const coreAPI = "/api/v1"

// reasonAnnotation tells Berth's cordon from an operator's.
const reasonAnnotation = "berth/cordon-reason"

// Services has the node.
func (d Kubernetes) Services(ctx context.Context, host string) ([]rollout.Service, error) {
	var nodes struct {
		Items []struct {
			Metadata metav1.ObjectMeta `json:"metadata"`
			Spec     struct {
				Unschedulable bool `json:"unschedulable"`
			} `json:"spec"`
		} `json:"items"`
	}
	// A listing, as Berth's role may not get a single node.
	body, err := d.Source.Client().Get().AbsPath(coreAPI).Resource("nodes").
		Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", host).String()).Timeout(d.Timeout).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &nodes)
	}
	if err != nil || len(nodes.Items) == 0 {
		return nil, err
	}
	node := &nodes.Items[0]
	heartbeat, err := d.heartbeat(ctx, host)
	return []rollout.Service{{
		ID: host, Host: host, Enabled: !node.Spec.Unschedulable, Reason: node.Metadata.Annotations[reasonAnnotation],
		Heartbeat: heartbeat,
	}}, forbidden(err)
}

// SetService cordons or uncordons.
func (d Kubernetes) SetService(ctx context.Context, service rollout.Service) error {
	var reason *string // Null removes the annotation.
	if !service.Enabled {
		reason = &service.Reason
	}
	patch, err := json.Marshal(object{
		"metadata": object{"annotations": object{reasonAnnotation: reason}}, "spec": object{"unschedulable": !service.Enabled},
	})
	if err != nil {
		return err
	}
	return forbidden(d.Source.Client().Patch(types.MergePatchType).AbsPath(coreAPI).Resource("nodes").Name(service.Host).
		Body(patch).Timeout(d.Timeout).Do(ctx).Error())
}

func forbidden(err error) error {
	if apierrors.IsForbidden(err) {
		return rollout.Refusef("%v; rbac-rollouts.yaml grants what rollouts need", err)
	}
	return err
}

// heartbeat is when the kubelet last renewed its lease. For a node without one it
// always changes, so that being Ready is enough.
func (d Kubernetes) heartbeat(ctx context.Context, host string) (string, error) {
	body, err := d.Source.Client().Get().AbsPath("/apis/coordination.k8s.io/v1").Namespace("kube-node-lease").
		Resource("leases").Name(host).Timeout(d.Timeout).DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return time.Now().String(), nil
	} else if err != nil {
		return "", err
	}
	var lease struct {
		Spec struct {
			RenewTime string `json:"renewTime"`
		} `json:"spec"`
	}
	err = json.Unmarshal(body, &lease)
	return lease.Spec.RenewTime, err
}

// Servers leaves out the pods that belong to their node.
func (d Kubernetes) Servers(ctx context.Context, host string) (servers []rollout.Server, _ error) {
	pods, err := d.pods(ctx, host, "")
	for i := range pods {
		p := &pods[i]
		owner := metav1.GetControllerOf(&p.Metadata)
		if p.Spec.NodeName == "" || p.Metadata.Annotations["kubernetes.io/config.mirror"] != "" ||
			owner != nil && owner.Kind == "DaemonSet" {
			continue
		}
		server := rollout.Server{Ref: rollout.Ref{ID: p.id()}, UID: string(p.Metadata.UID), Host: p.Spec.NodeName}
		if p.Metadata.DeletionTimestamp != nil {
			server.Busy = "it is terminating"
		} else if owner == nil {
			server.Stuck = "it has no controller that would replace it"
		}
		servers = append(servers, server)
	}
	slices.SortFunc(servers, byID)
	return servers, err
}

// Evict fails, to be tried again, while a disruption budget forbids it.
func (d Kubernetes) Evict(ctx context.Context, server rollout.Server) error {
	namespace, name, _ := strings.Cut(server.ID, "/")
	body, err := json.Marshal(object{
		"apiVersion": "policy/v1", "kind": "Eviction", "metadata": object{"namespace": namespace, "name": name},
		// A successor of the same name may be running elsewhere by now.
		"deleteOptions": object{"preconditions": object{"uid": server.UID}},
	})
	if err != nil {
		return err
	}
	err = d.Source.Client().Post().AbsPath(coreAPI).Namespace(namespace).Resource("pods").Name(name).SubResource("eviction").
		SetHeader("Content-Type", "application/json").Body(body).MaxRetries(0).Timeout(d.Timeout).Do(ctx).Error()
	if err == nil || apierrors.IsNotFound(err) {
		return nil
	}
	if cause, found := apierrors.StatusCause(err, "DisruptionBudget"); found {
		err = errors.New(cause.Message)
	}
	return fmt.Errorf("%s cannot be evicted now: %w", server.ID, err)
}

// Server knows nothing more of a pod than its name: none is moved or stopped.
func (Kubernetes) Server(_ context.Context, id string) (rollout.Server, error) {
	return rollout.Server{Ref: rollout.Ref{ID: id}}, nil
}

// Volumes lists Longhorn's, wherever they are.
func (d Kubernetes) Volumes(ctx context.Context, _ string) (volumes []rollout.Volume, _ error) {
	all := d.Source.LonghornVolumes()
	if len(all) == 0 {
		return nil, nil
	}
	pods, err := d.pods(ctx, "", "")
	users := map[string][]string{}
	for i := range pods {
		for _, name := range d.Source.LonghornVolumesOf(&pods[i].claims) {
			users[name] = append(users[name], pods[i].id())
		}
	}
	for _, v := range all {
		v.AttachedTo = users[v.ID]
		volumes = append(volumes, rollout.Volume{Volume: v})
	}
	return volumes, err
}

// ReadAll lists the pods twice, whatever the number of nodes.
func (d Kubernetes) ReadAll(ctx context.Context) (rollout.Reader, error) {
	servers, err := d.Servers(ctx, "")
	if err != nil {
		return nil, err
	}
	volumes, err := d.Volumes(ctx, "")
	return newListing(servers, func(string) []rollout.Volume { return volumes }), err
}

// Redundancy makes a group of each namespace's pods that share a label's value.
func (d Kubernetes) Redundancy(ctx context.Context, quorumLabels []string) (rollout.Redundancy, error) {
	redundancy, at := rollout.Redundancy{Replicated: d.Source.LonghornVolumes()}, map[string]int{}
	for _, label := range quorumLabels {
		pods, err := d.pods(ctx, "", label)
		if err != nil {
			return redundancy, err
		}
		for i := range pods {
			p := &pods[i]
			name := p.Metadata.Namespace + "/" + label + "=" + p.Metadata.Labels[label]
			if _, found := at[name]; !found {
				at[name], redundancy.Groups = len(redundancy.Groups), append(redundancy.Groups, rollout.Group{Name: name})
			}
			group := &redundancy.Groups[at[name]]
			if p.Spec.NodeName != "" {
				group.Members = append(group.Members, p.Spec.NodeName)
			}
			if !p.ready() {
				group.NotReady = append(group.NotReady, rollout.Pod{Name: p.id(), Host: p.Spec.NodeName})
			}
		}
	}
	return redundancy, nil
}

type pod struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		NodeName string `json:"nodeName"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`

	claims kubernetes.Pod
}

func (p *pod) UnmarshalJSON(data []byte) error {
	type plain pod
	return errors.Join(json.Unmarshal(data, (*plain)(p)), p.claims.UnmarshalJSON(data))
}

func (p *pod) id() string { return p.Metadata.Namespace + "/" + p.Metadata.Name }

func (p *pod) ready() bool {
	return p.Metadata.DeletionTimestamp == nil &&
		slices.ContainsFunc(p.Status.Conditions, func(c metav1.Condition) bool {
			return c.Type == "Ready" && c.Status == metav1.ConditionTrue
		})
}

// pods reads afresh those that have not finished. node and label may be empty.
func (d Kubernetes) pods(ctx context.Context, node, label string) (all []pod, _ error) {
	selector := "status.phase!=Succeeded,status.phase!=Failed"
	if node != "" {
		selector += ",spec.nodeName=" + node
	}
	for next := ""; ; {
		var page struct {
			Metadata metav1.ListMeta `json:"metadata"`
			Items    []pod           `json:"items"`
		}
		body, err := d.Source.Client().Get().AbsPath(coreAPI).Resource("pods").
			Param("fieldSelector", selector).Param("labelSelector", label).
			Param("limit", "500").Param("continue", next).Timeout(d.Timeout).DoRaw(ctx)
		if err == nil {
			err = json.Unmarshal(body, &page)
		}
		if err != nil {
			return nil, fmt.Errorf("listing pods: %w", err)
		}
		if all, next = append(all, page.Items...), page.Metadata.Continue; next == "" {
			return all, nil
		}
	}
}
