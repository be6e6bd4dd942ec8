package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/version"
)

const (
	longhornAPI    = "/apis/longhorn.io/v1beta2"
	longhornDriver = "driver.longhorn.io"
)

var (
	// oldestLonghorn is the first with strict-local volumes.
	oldestLonghorn = version.MajorMinor(1, 4)
	// newestLonghorn is the release whose source Berth follows.
	newestLonghorn = version.MajorMinor(1, 13)
)

func (k Kubernetes) findLonghorn(ctx context.Context, r *Report) (installed bool) {
	err := k.get(ctx, longhornAPI, nil)
	switch {
	case err == nil:
	case !apierrors.IsNotFound(err):
		r.note("Longhorn", Failed, "%v", err)
	case k.get(ctx, "/apis/longhorn.io", nil) == nil:
		r.note("Longhorn", Failed, "it does not serve v1beta2, so Berth sees none of its volumes; upgrade it")
	default:
		r.note("Longhorn", Untested, "it is not installed, so Berth goes by CSIStorageCapacity alone")
	}
	return err == nil
}

func (k Kubernetes) checkLonghorn(ctx context.Context, r *Report) {
	var found list[struct {
		object
		Value string `json:"value"`
	}]
	request := k.Client.Get().AbsPath(longhornAPI).Namespace(k.LonghornNamespace).Resource("settings")
	if err := k.send(ctx, request, nil, &found); err != nil {
		r.note("Longhorn", Failed, "%v", err)
		return
	}
	if len(found.Items) == 0 {
		r.note("Longhorn", Failed, "it has no settings in the namespace %s; set source.longhorn_namespace",
			k.LonghornNamespace)
		return
	}
	settings := map[string]string{}
	for _, setting := range found.Items {
		settings[setting.Metadata.Name] = setting.Value
	}
	r.checkLonghornVersion(settings["current-longhorn-version"])
	r.checkDrainPolicy(settings["node-drain-policy"])

	var classes list[storageClass]
	if err := k.get(ctx, "/apis/storage.k8s.io/v1/storageclasses", &classes); err != nil {
		r.note("data locality", Untested, "%v", err)
		return
	}
	r.checkClasses(classes.Items, settings["default-data-locality"])
}

func (r *Report) checkLonghornVersion(text string) {
	const name = "Longhorn"
	switch running, err := version.ParseGeneric(text); {
	case err != nil:
		r.note(name, Warning, "its setting current-longhorn-version is %.40q, which is no version", text)
	case running.LessThan(oldestLonghorn):
		r.note(name, Warning, "%s is older than %s, and has no strict-local volumes; upgrade it", text, oldestLonghorn)
	case version.MajorMinor(running.Major(), running.Minor()).GreaterThan(newestLonghorn):
		r.note(name, Warning, "%s is newer than %s, whose rules Berth follows; look for a newer Berth",
			text, newestLonghorn)
	default:
		r.note(name, OK, "%s", text)
	}
}

func (r *Report) checkDrainPolicy(policy string) {
	const name = "drain policy"
	switch policy {
	case "block-if-contains-last-replica":
		r.note(name, OK, "%s: a drain waits while a node has a volume's last healthy replica", policy)
	case "block-for-eviction", "block-for-eviction-if-contains-last-replica":
		r.note(name, OK, "%s: Longhorn copies replicas away before a drain ends", policy)
	case "allow-if-replica-is-stopped", "always-allow":
		r.note(name, Warning, "%s: a drain can take a volume's last healthy replica offline; unless you mean that, "+
			"change Longhorn's node-drain-policy", policy)
	default:
		r.note(name, Warning, "Longhorn's node-drain-policy is %.60q, which Berth does not know", policy)
	}
}

type storageClass struct {
	object
	Provisioner string            `json:"provisioner"`
	Parameters  map[string]string `json:"parameters"`
}

// checkClasses says which of Longhorn's classes make volumes that Berth follows.
func (r *Report) checkClasses(classes []storageClass, standard string) {
	const name = "data locality"
	var followed, ignored []string
	for _, class := range classes {
		if class.Provisioner != longhornDriver {
			continue
		}
		mode := cmp.Or(class.Metadata.Annotations["berth/data-locality"], class.Parameters["dataLocality"],
			standard, "disabled")
		switch {
		case mode == "disabled":
			ignored = append(ignored, class.Metadata.Name)
		case slices.Contains([]string{"best-effort", "strict-local"}, mode):
			followed = append(followed, class.Metadata.Name)
		default:
			r.note(name, Failed, "the class %s has the mode %.40q; write strict-local, best-effort or disabled",
				class.Metadata.Name, mode)
		}
	}
	const optIn = "set the parameter dataLocality, or the annotation berth/data-locality on the class, a claim or a pod"
	switch {
	case len(followed) == 0:
		r.note(name, Warning, "Berth follows the volumes of none of Longhorn's classes; %s", optIn)
	case len(ignored) > 0:
		r.note(name, OK, "Berth follows the volumes of %s, and not those of %s", strings.Join(followed, ", "),
			strings.Join(ignored, ", "))
	default:
		r.note(name, OK, "Berth follows the volumes of %s", strings.Join(followed, ", "))
	}
}
