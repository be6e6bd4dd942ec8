package kubernetes

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
)

// wakeAnnotation is changed to have kube-scheduler try a pod again.
const wakeAnnotation = "berth/woken-at"

// Pod is what placement needs of a pod. It decodes from a pod's JSON.
type Pod struct {
	Namespace, Name, UID string
	// Claims names its PersistentVolumeClaims, those of ephemeral volumes too, once each.
	Claims []string
}

// UnmarshalJSON reads a pod as the API writes it.
func (p *Pod) UnmarshalJSON(data []byte) error {
	var j podJSON
	err := json.Unmarshal(data, &j)
	*p = j.pod()
	return err
}

type podJSON struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		NodeName string `json:"nodeName"`
		Volumes  []struct {
			Name      string    `json:"name"`
			Ephemeral *struct{} `json:"ephemeral"`
			Claim     struct {
				Name string `json:"claimName"`
			} `json:"persistentVolumeClaim"`
		} `json:"volumes"`
	} `json:"spec"`
	Status struct {
		Conditions []condition `json:"conditions"`
	} `json:"status"`
}

func (j *podJSON) pod() Pod {
	p := Pod{Namespace: j.Metadata.Namespace, Name: j.Metadata.Name, UID: j.Metadata.UID}
	for _, v := range j.Spec.Volumes {
		if v.Ephemeral != nil {
			p.Claims = append(p.Claims, p.Name+"-"+v.Name)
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
	uid, node string
	// refused is set while the scheduler has found the pod no node.
	refused *refusal
}

type refusal struct {
	Pod
	message string
}

func (j podJSON) reduce() (string, string, *pod) {
	whole := j.pod()
	if len(whole.Claims) == 0 {
		return j.Metadata.key(), j.Metadata.ResourceVersion, nil
	}
	kept := &pod{uid: whole.UID, node: j.Spec.NodeName}
	for _, c := range j.Status.Conditions {
		if kept.node == "" && c.Type == "PodScheduled" && c.Status == "False" {
			kept.refused = &refusal{whole, c.Message}
		}
	}
	return j.Metadata.key(), j.Metadata.ResourceVersion, kept
}

// Refused returns the unscheduled pods in whose status the scheduler has quoted this text.
func (s *Source) Refused(text string) (pods []Pod) {
	s.cluster.mu.RLock()
	defer s.cluster.mu.RUnlock()
	for _, p := range s.cluster.pods.rows {
		if p.refused != nil && strings.Contains(p.refused.message, text) {
			pods = append(pods, p.refused.Pod)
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
