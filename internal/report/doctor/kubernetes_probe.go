package doctor

import (
	"context"
	"crypto/rand"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/berth/berth/internal/report/doctor/probepod"
	"github.com/berth/berth/internal/support/wait"
)

// A scheduler's configuration cannot show that its calls arrive, and with "ignorable" it places pods either
// way. So the doctor makes a pod that only Berth refuses, and looks for Berth's reason in the pod's status.

const (
	ownScheduler = "berth-scheduler"
	// maxPendingTime is how long a running scheduler may take to look at a pod.
	maxPendingTime = time.Minute
)

// probe is a pod that fits any node and any security standard, and that cannot start: its image is never pulled.
func probe(scheduler string, volumes ...any) (name string, pod map[string]any) {
	type m = map[string]any
	name = probepod.NamePrefix + strings.ToLower(rand.Text()[:8])
	return name, m{"apiVersion": "v1", "kind": "Pod", "metadata": m{"name": name}, "spec": m{
		"schedulerName": scheduler, "volumes": volumes, "tolerations": []m{{"operator": "Exists"}},
		"restartPolicy": "Never", "terminationGracePeriodSeconds": 0, "automountServiceAccountToken": false,
		"securityContext": m{"runAsNonRoot": true, "seccompProfile": m{"type": "RuntimeDefault"}},
		"containers": []m{{
			"name": "probe", "image": "berth-doctor-probe", "imagePullPolicy": "Never",
			"securityContext": m{"allowPrivilegeEscalation": false, "capabilities": m{"drop": []string{"ALL"}}},
		}},
	}}
}

type pod struct {
	object
	Spec struct {
		NodeName      string `json:"nodeName"`
		SchedulerName string `json:"schedulerName"`
	} `json:"spec"`
	Status struct {
		Conditions []podCondition `json:"conditions"`
	} `json:"status"`
}

type podCondition struct {
	Type    string `json:"type"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// verdict is the pod's PodScheduled condition. Its Type is empty until there is one.
func (p *pod) verdict() podCondition {
	for _, condition := range p.Status.Conditions {
		if condition.Type == "PodScheduled" {
			return condition
		}
	}
	return podCondition{}
}

func podsIn(request *rest.Request, namespace string) *rest.Request {
	return request.AbsPath("/api/v1").Namespace(namespace).Resource("pods")
}

func (k Kubernetes) checkScheduler(ctx context.Context, r *Report) {
	const name = "scheduler"
	if k.Scheduler == "" {
		k.checkWaitingPods(ctx, r)
		return
	}
	called, manifest := probe(k.Scheduler)
	err := k.send(ctx, podsIn(k.Client.Post(), k.Namespace), manifest, nil)
	if err != nil && ctx.Err() == nil {
		r.note(name, Untested, "the probe could not be made: %v", err)
		return
	}
	defer func() {
		deletion := podsIn(k.Client.Delete(), k.Namespace).Name(called)
		if err := k.send(context.WithoutCancel(ctx), deletion, nil, nil); err != nil {
			r.note("probe", Warning, "delete the pod %s/%s yourself: %v", k.Namespace, called, err)
		}
	}()
	var seen pod
	for deadline := time.Now().Add(k.Timeout); err == nil && seen.verdict().Type == "" && time.Now().Before(deadline); {
		wait.Sleep(ctx, 100*time.Millisecond)
		err = k.send(ctx, podsIn(k.Client.Get(), k.Namespace).Name(called), nil, &seen)
	}
	if err != nil {
		r.note(name, Untested, "the probe could not be read: %v", err)
		return
	}
	r.judgeProbe(k.Scheduler, &seen, k.Timeout)
}

func (r *Report) judgeProbe(scheduler string, seen *pod, waited time.Duration) {
	const name = "scheduler"
	switch verdict := seen.verdict(); {
	case seen.Spec.NodeName != "":
		r.note(name, Failed, "%s placed a pod that Berth would have refused: it has no extender, its calls fail and "+
			`ignorable hides that (its log then says "Skipping extender"), or Berth is an older release`, scheduler)
	case verdict.Type == "":
		r.note(name, Failed, "no scheduler named %s looked at a pod within %s; see that it runs", scheduler, waited)
	case verdict.Reason == "SchedulerError":
		r.note(name, Failed, "%s: %s", scheduler, verdict.Message)
	case !strings.Contains(verdict.Message, probepod.Reason):
		r.note(name, Untested, "%s had no node to offer Berth: %s", scheduler, verdict.Message)
	default:
		if judged, all := nodesJudged(verdict.Message); judged < all {
			r.note(name, Warning,
				"%s calls Berth, but with a sample of %d of the %d nodes; set percentageOfNodesToScore: 100",
				scheduler, judged, all)
		} else {
			r.note(name, OK, "%s called Berth just now, and heeded its answer", scheduler)
		}
	}
}

var (
	refusal     = regexp.MustCompile(`^0/(\d+) nodes are available: (.*?)\.(?: |$)`)
	reasonCount = regexp.MustCompile(`(?:^|, )(\d+) `)
)

// nodesJudged reads a message such as "0/150 nodes are available: 1 Too many pods, 100 node(s) …".
func nodesJudged(message string) (judged, all int) {
	parts := refusal.FindStringSubmatch(message)
	if parts == nil {
		return 0, 0
	}
	all, _ = strconv.Atoi(parts[1]) // They are digits.
	for _, count := range reasonCount.FindAllStringSubmatch(parts[2], -1) {
		nodes, _ := strconv.Atoi(count[1])
		judged += nodes
	}
	return judged, all
}

// checkWaitingPods can find a scheduler that fails, but never shows that one works.
func (k Kubernetes) checkWaitingPods(ctx context.Context, r *Report) {
	const name = "scheduler"
	var waiting list[pod]
	request := k.Client.Get().AbsPath("/api/v1/pods").Param("fieldSelector", "spec.nodeName=,status.phase=Pending")
	_ = k.send(ctx, request.Param("limit", "500"), nil, &waiting) // The check stays untested.
	for _, p := range waiting.Items {
		switch verdict, key := p.verdict(), p.Metadata.Namespace+"/"+p.Metadata.Name; {
		case verdict.Reason == "SchedulerError" &&
			(strings.Contains(verdict.Message, "/extender/") || strings.HasPrefix(verdict.Message, "Berth: ")):
			r.note(name, Failed, "%s cannot place %s: %s", p.Spec.SchedulerName, key, verdict.Message)
			return
		case p.Spec.SchedulerName == ownScheduler && verdict.Type == "" && time.Since(p.Metadata.Created) > maxPendingTime:
			r.note(name, Failed, "%s has not looked at %s for over a minute; see that it runs", ownScheduler, key)
			return
		}
	}
	r.note(name, Untested, "give --scheduler %s, or default-scheduler, to send it a pod and see whether it calls Berth",
		ownScheduler)
}

type webhookConfiguration struct {
	Webhooks []struct {
		ClientConfig struct {
			Service struct {
				Namespace string `json:"namespace"`
				Path      string `json:"path"`
			} `json:"service"`
		} `json:"clientConfig"`
	} `json:"webhooks"`
}

// checkWebhook, if there is one, sends it a dry run. It fails open, so nothing else would show that it fails.
func (k Kubernetes) checkWebhook(ctx context.Context, r *Report) {
	const name, namespace, standard = "webhook", "default", "default-scheduler"
	var found list[webhookConfiguration]
	if err := k.get(ctx, "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations", &found); err != nil {
		r.note(name, Untested, "%v", err)
		return
	}
	if !slices.ContainsFunc(found.Items, func(c webhookConfiguration) bool {
		for _, hook := range c.Webhooks {
			service := hook.ClientConfig.Service
			if service.Namespace == k.Namespace && service.Path == "/webhook/pods" {
				return true
			}
		}
		return false
	}) {
		return
	}
	volume := map[string]any{"name": "data", "persistentVolumeClaim": map[string]any{"claimName": "probe"}}
	_, manifest := probe(standard, volume)
	var admitted pod
	switch err := k.send(ctx, podsIn(k.Client.Post(), namespace).Param("dryRun", "All"), manifest, &admitted); {
	case err != nil:
		r.note(name, Untested, "a dry run in the namespace %s was refused: %v", namespace, err)
	case admitted.Spec.SchedulerName == standard:
		r.note(name, Warning, "it left a pod in the namespace %s to the default scheduler. "+
			`Unless that namespace is exempt, the API server's calls fail, and its log says "failing open"`,
			namespace)
	default:
		r.note(name, OK, "the API server calls it, and it names %s", admitted.Spec.SchedulerName)
	}
}
