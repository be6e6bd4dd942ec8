package doctor

import (
	"context"
	"io/fs"
	"log/slog"
	"time"

	"github.com/go-json-experiment/json"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/hoststate/kubernetes"
)

// Kubernetes examines one cluster.
type Kubernetes struct {
	Client *rest.RESTClient
	// Namespace is Berth's own.
	Namespace, LonghornNamespace string
	// Roles has kubernetes/rbac*.yaml.
	Roles fs.FS
	// Scheduler, unless empty, is sent a pod.
	Scheduler string
	// Timeout bounds each call, and each wait.
	Timeout time.Duration
}

// Examine runs every check that the ones before it allow.
func (k Kubernetes) Examine(ctx context.Context) *Report {
	r := &Report{Pools: []Pool{}, HostMap: map[string]string{}}
	var version struct {
		GitVersion string `json:"gitVersion"`
	}
	if err := k.get(ctx, "/version", &version); err != nil {
		r.note("API server", Failed, "%v", err)
		return r
	}
	r.note("API server", OK, "Kubernetes %s", version.GitVersion)
	longhorn := k.findLonghorn(ctx, r)
	k.checkRights(ctx, r, longhorn)
	if longhorn {
		k.checkLonghorn(ctx, r)
	}
	if r.Healthy() { // Else the read would go on trying until its time is up.
		k.checkHostState(ctx, r)
	}
	k.checkScheduler(ctx, r)
	k.checkWebhook(ctx, r)
	return r
}

func (k Kubernetes) checkHostState(ctx context.Context, r *Report) {
	ctx, cancel := context.WithTimeout(ctx, k.Timeout)
	defer cancel()
	cloud, err := kubernetes.New(k.Client, kubernetes.Options{
		LonghornNamespace: k.LonghornNamespace, Timeout: k.Timeout, Logger: slog.New(slog.DiscardHandler),
	}).Read(ctx)
	switch {
	case err != nil:
		r.note("host state", Failed, "%v; the kubeconfig's user must be able to read all that Berth does", err)
	case len(cloud.Pools) == 0:
		r.note("host state", Warning, "none of the %d nodes has a Longhorn disk or a CSIStorageCapacity of its own, "+
			"so Berth has nothing to go by", len(cloud.Hosts))
	default:
		r.note("host state", OK, "nodes: %d, disks and capacities: %d", len(cloud.Hosts), len(cloud.Pools))
	}
}

func (k Kubernetes) get(ctx context.Context, path string, into any) error {
	return k.send(ctx, k.Client.Get().AbsPath(path), nil, into)
}

// send makes a call. body and into may be nil.
func (k Kubernetes) send(ctx context.Context, request *rest.Request, body, into any) error {
	if body != nil {
		data, err := json.Marshal(body)
		if err != nil {
			return err
		}
		request.SetHeader("Content-Type", "application/json").Body(data)
	}
	result := request.Timeout(k.Timeout).Do(ctx)
	if err := result.Error(); err != nil || into == nil {
		return err
	}
	answer, _ := result.Raw() // Its error is the one above, with less explanation.
	return json.Unmarshal(answer, into)
}

// object is what the checks read of any object's metadata.
type object struct {
	Metadata struct {
		Name        string            `json:"name"`
		Namespace   string            `json:"namespace"`
		Annotations map[string]string `json:"annotations"`
		Created     time.Time         `json:"creationTimestamp"`
	} `json:"metadata"`
}

type list[T any] struct {
	Items []T `json:"items"`
}
