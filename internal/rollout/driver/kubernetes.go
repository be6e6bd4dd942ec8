package driver

import (
	"context"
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
	// Overdue, unless 0, is how long past its grace period a terminating pod is waited for.
	Overdue time.Duration
	// Schedulers names the kube-schedulers that call Berth.
	Schedulers []string
}

var _ rollout.Evictor = Kubernetes{}

const coreAPI = "/api/v1"

// reasonAnnotation tells Berth's cordon from an operator's.
const reasonAnnotation = "berth/cordon-reason"

type node struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Unschedulable bool    `json:"unschedulable"`
		Taints        []taint `json:"taints"`
	} `json:"spec"`
	Status struct {
		Allocatable amounts `json:"allocatable"`
	} `json:"status"`
}

// node returns nil if there is none. It asks for a listing, as Berth's role may not get a single node.
func (d Kubernetes) node(ctx context.Context, name string) (*node, error) {
	var nodes struct {
		Items []node `json:"items"`
	}
	body, err := d.Source.Client().Get().AbsPath(coreAPI).Resource("nodes").
		Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", name).String()).Timeout(d.Timeout).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &nodes)
	}
	if err != nil || len(nodes.Items) == 0 {
		return nil, err
	}
	return &nodes.Items[0], nil
}

// Services has the node.
func (d Kubernetes) Services(ctx context.Context, host string) ([]rollout.Service, error) {
	node, err := d.node(ctx, host)
	if node == nil {
		return nil, err
	}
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
		"metadata": object{"annotations": object{reasonAnnotation: reason}},
		"spec":     object{"unschedulable": !service.Enabled},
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
	redundancy, at := rollout.Redundancy{Replicated: d.replicated()}, map[string]int{}
	for _, label := range quorumLabels {
		pods, err := d.pods(ctx, podQuery{labels: label})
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
