package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	serviceAccount     = "berth"
	authorizationGroup = "/apis/authorization.k8s.io/v1/"
)

// optionalResources were added to the roles after a release. Berth does without them if it must.
var optionalResources = []string{"csidrivers", "volumesnapshots", "backingimages"}

// right is the resourceAttributes of an access review.
type right struct {
	Verb        string `json:"verb"`
	Group       string `json:"group"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource"`
	Namespace   string `json:"namespace"`
}

func (r right) String() string {
	return r.Verb + " " + strings.TrimSuffix(strings.TrimSuffix(r.Resource+"."+r.Group, ".")+"/"+r.Subresource, "/")
}

// rightsIn lists what the roles in a file grant. A Role is taken to be in Longhorn's namespace.
func (k Kubernetes) rightsIn(file string) (rights []right, _ error) {
	manifests, err := fs.ReadFile(k.Roles, "kubernetes/"+file)
	if err != nil {
		return nil, err
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(manifests)); ; {
		var role struct {
			Kind  string
			Rules []struct {
				Groups           []string `yaml:"apiGroups"`
				Resources, Verbs []string
			}
		}
		if err := decoder.Decode(&role); errors.Is(err, io.EOF) {
			return rights, nil
		} else if err != nil {
			return nil, err
		}
		namespace := ""
		if role.Kind == "Role" {
			namespace = k.LonghornNamespace
		}
		for _, rule := range role.Rules {
			for _, group := range rule.Groups {
				for _, path := range rule.Resources {
					resource, subresource, _ := strings.Cut(path, "/")
					for _, verb := range rule.Verbs {
						rights = append(rights, right{verb, group, resource, subresource, namespace})
					}
				}
			}
		}
	}
}

// allows asks about a service account of Berth's namespace, or with "" about the kubeconfig's user.
func (k Kubernetes) allows(ctx context.Context, account string, wanted right) (bool, error) {
	kind, spec := "selfsubjectaccessreviews", map[string]any{"resourceAttributes": wanted}
	if account != "" {
		kind, spec["user"] = "subjectaccessreviews", "system:serviceaccount:"+k.Namespace+":"+account
		spec["groups"] = []string{
			"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + k.Namespace,
		}
	}
	var review struct {
		Status struct {
			Allowed bool `json:"allowed"`
		} `json:"status"`
	}
	err := k.send(ctx, k.Client.Post().AbsPath(authorizationGroup+kind), map[string]any{"spec": spec}, &review)
	return review.Status.Allowed, err
}

// denied returns those of the files' rights that the account lacks.
func (k Kubernetes) denied(ctx context.Context, account string, files ...string) (denied []right, _ error) {
	for _, file := range files {
		rights, err := k.rightsIn(file)
		if err != nil {
			return nil, err
		}
		for _, wanted := range rights {
			if allowed, err := k.allows(ctx, account, wanted); err != nil {
				return nil, err
			} else if !allowed {
				denied = append(denied, wanted)
			}
		}
	}
	return denied, nil
}

// subject finds whose rights are Berth's: its service account's, or else those of the kubeconfig's user.
func (k Kubernetes) subject(ctx context.Context) (account, description string, _ error) {
	err := k.send(ctx, k.Client.Get().AbsPath("/api/v1").Namespace(k.Namespace).Resource("serviceaccounts").
		Name(serviceAccount), nil, nil)
	if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return serviceAccount, "the service account " + k.Namespace + "/" + serviceAccount, err
	}
	clusterAdmin, err := k.allows(ctx, "", right{Verb: "*", Group: "*", Resource: "*"})
	if clusterAdmin {
		err = fmt.Errorf("there is no service account %s/%s, and the kubeconfig's user may do anything; "+
			"give Berth's --namespace, or its own kubeconfig", k.Namespace, serviceAccount)
	}
	return "", "the kubeconfig's user", err
}

func (k Kubernetes) checkRights(ctx context.Context, r *Report, longhorn bool) {
	const name, rollouts = "rights", "rights for rollouts"
	files := []string{"rbac.yaml"}
	if longhorn {
		files = append(files, "rbac-longhorn.yaml")
	}
	var denied []right
	account, who, err := k.subject(ctx)
	if err == nil {
		denied, err = k.denied(ctx, account, files...)
	}
	isNeeded := func(wanted right) bool { return !slices.Contains(optionalResources, wanted.Resource) }
	switch {
	case err != nil:
		r.note(name, Untested, "%v", err)
		return
	case slices.ContainsFunc(denied, isNeeded):
		r.note(name, Failed, "%s may not %s; apply this release's chart or kustomization", who, inWords(denied))
	case len(denied) > 0:
		r.note(name, Warning, "%s may not %s, so Berth places pods without them; apply this release's chart or "+
			"kustomization", who, inWords(denied))
	default:
		r.note(name, OK, "%s has all that placement needs", who)
	}
	switch denied, err := k.denied(ctx, account, "rbac-rollouts.yaml"); {
	case err != nil:
		r.note(rollouts, Untested, "%v", err)
	case len(denied) > 0:
		r.note(rollouts, Warning, "%s may not %s; for rollouts and repairs, set the chart's rollouts.enabled, or apply "+
			"rbac-rollouts.yaml", who, inWords(denied))
	default:
		r.note(rollouts, OK, "%s may cordon nodes and evict pods", who)
	}
}

func inWords(rights []right) string {
	words := make([]string, len(rights))
	for i, wanted := range rights {
		words[i] = wanted.String()
	}
	return strings.Join(words, ", ")
}
