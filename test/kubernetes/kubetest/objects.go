package kubetest

import (
	"maps"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// GiB is in bytes.
const GiB = 1 << 30

// Namespace holds the tests' pods and claims.
const Namespace = "default"

// Map is a JSON object.
type Map = map[string]any

// Object is an API object in its JSON form.
type Object Map

// New returns an object with these further top-level fields. namespace may be empty.
func New(apiVersion, kind, namespace, name string, fields Map) Object {
	o := Object{"apiVersion": apiVersion, "kind": kind, "metadata": Map{"name": name}}
	if namespace != "" {
		o.Set("metadata.namespace", namespace)
	}
	maps.Copy(o, fields)
	return o
}

// Set changes the field at a dotted path, and returns o.
func (o Object) Set(path string, value any) Object {
	at, keys := Map(o), strings.Split(path, ".")
	for _, key := range keys[:len(keys)-1] {
		if at[key] == nil {
			at[key] = Map{}
		}
		at = at[key].(Map)
	}
	at[keys[len(keys)-1]] = value
	return o
}

// Text returns the string at a path, or "".
func (o Object) Text(path ...string) string {
	text, _, _ := unstructured.NestedString(o, path...)
	return text
}

// Name returns the object's name.
func (o Object) Name() string { return o.Text("metadata", "name") }

// UID returns the uid that the API server gave the object.
func (o Object) UID() string { return o.Text("metadata", "uid") }

// Collection returns the URL path of the objects of o's kind and namespace.
func (o Object) Collection() string {
	path := "/apis/" + o.Text("apiVersion")
	if path == "/apis/v1" {
		path = "/api/v1"
	}
	if namespace := o.Text("metadata", "namespace"); namespace != "" {
		path += "/namespaces/" + namespace
	}
	kind := strings.ToLower(o.Text("kind"))
	if stem, found := strings.CutSuffix(kind, "y"); found {
		kind = stem + "ie"
	} else if strings.HasSuffix(kind, "s") {
		kind += "e"
	}
	return path + "/" + kind + "s"
}

// Path returns the object's URL path.
func (o Object) Path() string { return o.Collection() + "/" + o.Name() }

// Conditions returns a list in which each of these conditions is true.
func Conditions(types ...string) []any {
	list := []any{}
	for _, kind := range types {
		list = append(list, Map{"type": kind, "status": "True"})
	}
	return list
}

func gibibytes(n int) string { return strconv.Itoa(n) + "Gi" }

// Node is a ready node with 32 CPUs.
func Node(name string) Object {
	return New("v1", "Node", "", name, Map{"status": Map{
		"allocatable": Map{"cpu": "32", "memory": "128Gi", "pods": "110"}, "conditions": Conditions("Ready"),
	}}).Set("metadata.labels", Map{"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"})
}

// Pod uses these claims and asks for 100m of CPU. It is deleted at once, as no kubelet is waited for.
func Pod(name, scheduler string, claims ...string) Object {
	volumes := []any{}
	for i, claim := range claims {
		volumes = append(volumes, Map{"name": "data-" + strconv.Itoa(i), "persistentVolumeClaim": Map{"claimName": claim}})
	}
	return New("v1", "Pod", Namespace, name, Map{"spec": Map{
		"schedulerName": scheduler, "terminationGracePeriodSeconds": 0, "volumes": volumes,
	}}).WithCPU("100m")
}

// WithCPU sets what a pod asks for.
func (o Object) WithCPU(amount string) Object {
	return o.Set("spec.containers", []any{Map{"name": "app", "image": "none", "resources": Map{"requests": Map{"cpu": amount}}}})
}

// Class is a storage class whose claims wait for their first pod.
func Class(name, provisioner string, parameters Map) Object {
	return New("storage.k8s.io/v1", "StorageClass", "", name, Map{
		"provisioner": provisioner, "parameters": parameters, "volumeBindingMode": "WaitForFirstConsumer",
	})
}

// Claim is an unbound PersistentVolumeClaim.
func Claim(name, class string, sizeGiB int) Object {
	return New("v1", "PersistentVolumeClaim", Namespace, name, Map{"spec": Map{
		"storageClassName": class, "accessModes": []any{"ReadWriteOnce"},
		"resources": Map{"requests": Map{"storage": gibibytes(sizeGiB)}},
	}})
}

// PV is a CSI volume, set aside for a claim. Its handle is its name.
func PV(name, claim, class, driver string, sizeGiB int) Object {
	return New("v1", "PersistentVolume", "", name, Map{"spec": Map{
		"storageClassName": class, "accessModes": []any{"ReadWriteOnce"}, "capacity": Map{"storage": gibibytes(sizeGiB)},
		"csi": Map{"driver": driver, "volumeHandle": name}, "claimRef": Map{"namespace": Namespace, "name": claim},
	}})
}

// Bound returns a PV and a claim that is bound to it, both of this name.
func Bound(name, class, driver string, sizeGiB int) []Object {
	claim := Claim(name, class, sizeGiB).Set("spec.volumeName", name).
		Set("metadata.annotations", Map{"pv.kubernetes.io/bind-completed": "yes"})
	// The reference back needs the claim's uid, so it is left to the controller.
	return []Object{PV(name, name, class, driver, sizeGiB).Set("spec.claimRef", nil), claim}
}

// Driver is a CSIDriver, which says whether its capacities count.
func Driver(name string, storageCapacity bool) Object {
	return New("storage.k8s.io/v1", "CSIDriver", "", name, Map{"spec": Map{"storageCapacity": storageCapacity}})
}

// Annotated sets an annotation, and returns o.
func (o Object) Annotated(key, value string) Object {
	annotations := Map{}
	if old, found := o["metadata"].(Map)["annotations"].(Map); found {
		annotations = old
	}
	annotations[key] = value
	return o.Set("metadata.annotations", annotations)
}

// Capacity is a CSIStorageCapacity for one node.
func Capacity(class, node string, freeGiB int) Object {
	return New("storage.k8s.io/v1", "CSIStorageCapacity", Namespace, class+"-"+node, Map{
		"storageClassName": class, "capacity": gibibytes(freeGiB),
		"nodeTopology": Map{"matchLabels": Map{"kubernetes.io/hostname": node}},
	})
}
