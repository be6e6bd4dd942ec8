package kubernetes

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/hoststate"
)

// wakeAnnotation is changed to have kube-scheduler try a pod again.
const wakeAnnotation = "berth/woken-at"

// Pod is what placement needs of a pod. It decodes from a pod's JSON.
type Pod struct {
	Namespace, Name, UID string
	// Claims names its PersistentVolumeClaims, those of ephemeral volumes too, once each.
	Claims []string

	locality hoststate.Locality
	// templates has the claims that will be made for its ephemeral volumes.
	templates map[string]*claim
}

// Ephemeral names one of its claims that is deleted with it, or is empty.
func (p *Pod) Ephemeral() string {
	if at := slices.IndexFunc(p.Claims, func(name string) bool { return p.templates[name] != nil }); at >= 0 {
		return p.Claims[at]
	}
	return ""
}

// UnmarshalJSON reads a pod as the API writes it.
func (p *Pod) UnmarshalJSON(data []byte) error {
	var j podJSON
	err := json.Unmarshal(data, &j)
	*p = j.pod()
	return err
}

type podJSON struct {
	Metadata struct {
		metadata
		Created     time.Time `json:"creationTimestamp"`
		Annotations struct {
			Locality hoststate.Locality `json:"berth/data-locality"`
		} `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		NodeName string `json:"nodeName"`
		Volumes  []struct {
			Name      string `json:"name"`
			Ephemeral *struct {
				Template claimJSON `json:"volumeClaimTemplate"`
			} `json:"ephemeral"`
			Claim struct {
				Name string `json:"claimName"`
			} `json:"persistentVolumeClaim"`
		} `json:"volumes"`
	} `json:"spec"`
	Status struct {
		Conditions []podCondition `json:"conditions"`
	} `json:"status"`
}

func (j *podJSON) pod() Pod {
	p := Pod{
		Namespace: j.Metadata.Namespace, Name: j.Metadata.Name, UID: j.Metadata.UID,
		locality: j.Metadata.Annotations.Locality,
	}
	for _, v := range j.Spec.Volumes {
		if v.Ephemeral != nil {
			if p.templates == nil {
				p.templates = map[string]*claim{}
			}
			name := p.Name + "-" + v.Name
			_, _, p.templates[name] = v.Ephemeral.Template.reduce()
			p.Claims = append(p.Claims, name)
		} else if v.Claim.Name != "" {
			p.Claims = append(p.Claims, v.Claim.Name)
		}
	}
	slices.Sort(p.Claims)
	p.Claims = slices.Compact(p.Claims)
	return p
}

// pod is kept only for pods that have claims.
type pod struct {
	Pod
	node     string
	placedAt time.Time
	// refusal is the scheduler's message while it has found the pod no node.
	refusal string
	evicted bool
}

func (j podJSON) reduce() (string, string, *pod) {
	kept := &pod{Pod: j.pod(), node: j.Spec.NodeName, placedAt: j.Metadata.Created}
	if len(kept.Claims) == 0 {
		return j.Metadata.key(), j.Metadata.ResourceVersion, nil
	}
	for _, c := range j.Status.Conditions {
		switch {
		case c.Type == "PodScheduled" && c.Status == "True":
			kept.placedAt = c.Since
		case c.Type == "PodScheduled" && kept.node == "":
			kept.refusal = c.Message
		case c.Type == "DisruptionTarget" && c.Status == "True":
			kept.evicted = true
		}
	}
	return j.Metadata.key(), j.Metadata.ResourceVersion, kept
}

// Refused returns the unscheduled pods in whose status the scheduler has quoted this text.
func (s *Source) Refused(text string) (pods []Pod) {
	s.cluster.mu.RLock()
	defer s.cluster.mu.RUnlock()
	for _, p := range s.cluster.pods.rows {
		if p.refusal != "" && strings.Contains(p.refusal, text) {
			pods = append(pods, p.Pod)
		}
	}
	return pods
}

// PlacedPod is a pod with claims that has a node.
type PlacedPod struct {
	Pod
	Node string
}

// Placed returns them in no order.
func (s *Source) Placed() (pods []PlacedPod) {
	s.cluster.mu.RLock()
	defer s.cluster.mu.RUnlock()
	for _, p := range s.cluster.pods.rows {
		if p.node != "" {
			pods = append(pods, PlacedPod{p.Pod, p.node})
		}
	}
	return pods
}

// Wake has kube-scheduler try a pod again, which it would otherwise do only when
// something that it knows of changes. A pod that is gone is no error.
func (s *Source) Wake(ctx context.Context, p *Pod) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
		"annotations": map[string]string{wakeAnnotation: time.Now().UTC().Format(time.RFC3339Nano)},
	}})
	if err != nil {
		return err
	}
	err = s.client.Patch(types.MergePatchType).AbsPath(coreGroup).Namespace(p.Namespace).Resource("pods").Name(p.Name).
		SubResource("status").Body(patch).Timeout(s.options.Timeout).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
