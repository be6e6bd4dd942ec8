package driver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/berth/berth/internal/rollout"
)

// kube-scheduler cannot be asked where a pod would go, so this file applies its usual rules to one node.

// constraints is the part of a pod's spec that bears on its node.
type constraints struct {
	NodeSelector map[string]string `json:"nodeSelector"`
	Tolerations  []toleration      `json:"tolerations"`
	Affinity     struct {
		Node struct {
			Required *struct {
				Terms []nodeTerm `json:"nodeSelectorTerms"`
			} `json:"requiredDuringSchedulingIgnoredDuringExecution"`
		} `json:"nodeAffinity"`
		Pods     podRules `json:"podAffinity"`
		AntiPods podRules `json:"podAntiAffinity"`
	} `json:"affinity"`
	Spread []struct {
		podTerm
		MaxSkew int `json:"maxSkew"`
	} `json:"topologySpreadConstraints"`
	Containers     []container `json:"containers"`
	InitContainers []container `json:"initContainers"`
	Resources      requests    `json:"resources"`
	Overhead       amounts     `json:"overhead"`
	ResourceClaims []struct{}  `json:"resourceClaims"`
}

// Misfit is certain only of what no preemption and no other eviction is likely to change.
func (d Kubernetes) Misfit(ctx context.Context, id, name string) (rollout.Misfit, error) {
	p, err := d.pod(ctx, id)
	if err != nil {
		return rollout.Misfit{}, err
	}
	n, err := d.node(ctx, name)
	if n == nil {
		return rollout.Misfit{Why: "the node is gone", Certain: true}, err
	}
	if why := p.whyNotOn(n); why != "" {
		return rollout.Misfit{Why: why, Certain: true}, nil
	}
	if misfit, err := d.amongPods(ctx, p, n); err != nil || misfit.Why != "" {
		return misfit, err
	}
	others, err := d.pods(ctx, onNode(name))
	return rollout.Misfit{Why: p.whyNotBeside(others, n)}, err
}

type taint struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Effect string `json:"effect"`
}

var cordonTaint = taint{Key: "node.kubernetes.io/unschedulable", Effect: "NoSchedule"}

type toleration struct {
	taint
	Operator string `json:"operator"`
}

func (p *pod) tolerates(t taint) bool {
	return slices.ContainsFunc(p.Spec.Tolerations, func(o toleration) bool {
		return cmp.Or(o.Key, t.Key) == t.Key && cmp.Or(o.Effect, t.Effect) == t.Effect &&
			(o.Operator == "Exists" || o.Value == t.Value)
	})
}

type nodeTerm struct {
	Labels []metav1.LabelSelectorRequirement `json:"matchExpressions"`
	Fields []metav1.LabelSelectorRequirement `json:"matchFields"`
}

var operators = map[metav1.LabelSelectorOperator]selection.Operator{
	"In": selection.In, "NotIn": selection.NotIn, "Exists": selection.Exists, "DoesNotExist": selection.DoesNotExist,
	"Gt": selection.GreaterThan, "Lt": selection.LessThan,
}

func (t nodeTerm) matches(n *node) bool {
	for _, r := range t.Labels {
		requirement, err := labels.NewRequirement(r.Key, operators[r.Operator], r.Values)
		if err != nil || !requirement.Matches(labels.Set(n.Metadata.Labels)) {
			return false
		}
	}
	for _, r := range t.Fields { // The only field is the name.
		if slices.Contains(r.Values, n.Metadata.Name) != (r.Operator == "In") {
			return false
		}
	}
	return len(t.Labels)+len(t.Fields) > 0
}

// whyNotOn judges the node alone.
func (p *pod) whyNotOn(n *node) string {
	if !labels.SelectorFromSet(p.Spec.NodeSelector).Matches(labels.Set(n.Metadata.Labels)) {
		return "its nodeSelector does not match"
	}
	required := p.Spec.Affinity.Node.Required
	if required != nil && !slices.ContainsFunc(required.Terms, func(t nodeTerm) bool { return t.matches(n) }) {
		return "its node affinity does not match"
	}
	for _, t := range n.Spec.Taints {
		if t != cordonTaint && t.Effect != "PreferNoSchedule" && !p.tolerates(t) {
			return "it does not tolerate the taint " + t.Key
		}
	}
	return ""
}

type podRules struct {
	Required  []podTerm `json:"requiredDuringSchedulingIgnoredDuringExecution"`
	Preferred []struct {
		Term podTerm `json:"podAffinityTerm"`
	} `json:"preferredDuringSchedulingIgnoredDuringExecution"`
}

// all has the required terms first.
func (r *podRules) all() []podTerm {
	terms := slices.Clone(r.Required)
	for i := range r.Preferred {
		terms = append(terms, r.Preferred[i].Term)
	}
	return terms
}

type podTerm struct {
	Selector          *metav1.LabelSelector `json:"labelSelector"`
	TopologyKey       string                `json:"topologyKey"`
	Namespaces        []string              `json:"namespaces"`
	NamespaceSelector *struct{}             `json:"namespaceSelector"`
}

// selects takes a namespace selector for all namespaces, whose labels Berth may not read.
func (t *podTerm) selects(owner, other *pod) bool {
	namespaces := t.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{owner.Metadata.Namespace}
	}
	selector, err := metav1.LabelSelectorAsSelector(t.Selector)
	return err == nil && selector.Matches(labels.Set(other.Metadata.Labels)) &&
		other.Metadata.UID != owner.Metadata.UID &&
		(t.NamespaceSelector != nil || slices.Contains(namespaces, other.Metadata.Namespace))
}

// selected names the other pods that a term selects, by the value that their nodes have for
// its topology key. Every value is a key of the map.
func (d Kubernetes) selected(ctx context.Context, p *pod, t *podTerm) (map[string][]string, error) {
	domainOf, byDomain := d.Source.NodeLabel(t.TopologyKey), map[string][]string{}
	for _, domain := range domainOf {
		byDomain[domain] = nil
	}
	selector, err := metav1.LabelSelectorAsSelector(t.Selector)
	if err != nil || t.Selector == nil {
		return byDomain, err
	}
	query := podQuery{labels: selector.String()}
	if t.NamespaceSelector == nil && len(t.Namespaces) == 0 {
		query.namespace = p.Metadata.Namespace
	}
	pods, err := d.pods(ctx, query)
	for i := range pods {
		if domain, found := domainOf[pods[i].Spec.NodeName]; found && t.selects(p, &pods[i]) {
			byDomain[domain] = append(byDomain[domain], pods[i].id())
		}
	}
	return byDomain, err
}

// amongPods judges a pod's own rules about other pods. Soft anti-affinity and spreading
// count too, so as not to undo them.
func (d Kubernetes) amongPods(ctx context.Context, p *pod, n *node) (misfit rollout.Misfit, _ error) {
	anti := &p.Spec.Affinity.AntiPods
	for i, term := range anti.all() {
		byDomain, err := d.selected(ctx, p, &term)
		if domain, has := n.Metadata.Labels[term.TopologyKey]; has && byDomain[domain] != nil {
			misfit.Why = "its anti-affinity keeps it apart from " + byDomain[domain][0]
			misfit.Certain = i < len(anti.Required) && term.NamespaceSelector == nil
		}
		if err != nil || misfit.Why != "" {
			return misfit, err
		}
	}
	for _, term := range p.Spec.Affinity.Pods.Required {
		byDomain, err := d.selected(ctx, p, &term)
		if domain, has := n.Metadata.Labels[term.TopologyKey]; err != nil || !has || byDomain[domain] == nil {
			return rollout.Misfit{Why: "no pod meets its pod affinity"}, err
		}
	}
	for _, spread := range p.Spec.Spread {
		byDomain, err := d.selected(ctx, p, &spread.podTerm)
		domain, has := n.Metadata.Labels[spread.TopologyKey]
		fewest := len(byDomain[domain])
		for _, pods := range byDomain {
			fewest = min(fewest, len(pods))
		}
		if err != nil || !has || len(byDomain[domain])+1-fewest > spread.MaxSkew {
			return rollout.Misfit{Why: "it would skew its spread over " + spread.TopologyKey}, err
		}
	}
	return misfit, nil
}

// whyNotBeside judges what the pods on a node leave of it.
func (p *pod) whyNotBeside(others []pod, n *node) string {
	if len(p.Spec.ResourceClaims) > 0 {
		return "Berth cannot tell whether its resource claims can be met"
	}
	needs, used := p.requests(), amounts{}
	for i := range others {
		other := &others[i]
		if slices.ContainsFunc(other.Spec.Affinity.AntiPods.all(), func(t podTerm) bool { return t.selects(other, p) }) {
			return fmt.Sprintf("the anti-affinity of %s keeps it away", other.id())
		}
		if slices.ContainsFunc(other.hostPorts(), func(port int) bool { return slices.Contains(p.hostPorts(), port) }) {
			return other.id() + " has its host port"
		}
		used.add(other.requests())
	}
	used.add(needs)
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		if need, total := needs[name], used[name]; !need.IsZero() && total.Cmp(n.Status.Allocatable[name]) > 0 {
			return fmt.Sprintf("there is not enough %s left", name)
		}
	}
	return ""
}

type amounts map[string]resource.Quantity

func (a amounts) add(more amounts) {
	for name, amount := range more {
		sum := a[name].DeepCopy()
		sum.Add(amount)
		a[name] = sum
	}
}

func (a amounts) raiseTo(least amounts) {
	for name, amount := range least {
		if amount.Cmp(a[name]) > 0 {
			a[name] = amount
		}
	}
}

type requests struct {
	Requests amounts `json:"requests"`
}

type container struct {
	Resources     requests `json:"resources"`
	RestartPolicy string   `json:"restartPolicy"`
	Ports         []struct {
		HostPort int `json:"hostPort"`
	} `json:"ports"`
}

// requests is the most that a pod's containers ask for at one time. An init container runs beside the sidecars before it.
func (p *pod) requests() amounts {
	total, starting := amounts{}, amounts{}
	for _, c := range p.Spec.InitContainers {
		if c.RestartPolicy == "Always" {
			total.add(c.Resources.Requests)
			continue
		}
		now := maps.Clone(total)
		now.add(c.Resources.Requests)
		starting.raiseTo(now)
	}
	for _, c := range p.Spec.Containers {
		total.add(c.Resources.Requests)
	}
	total.raiseTo(starting)
	total.raiseTo(p.Spec.Resources.Requests)
	total.add(p.Spec.Overhead)
	total["pods"] = *resource.NewQuantity(1, resource.DecimalSI)
	return total
}

func (p *pod) hostPorts() (ports []int) {
	for _, c := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		for _, port := range c.Ports {
			if port.HostPort != 0 {
				ports = append(ports, port.HostPort)
			}
		}
	}
	return ports
}
