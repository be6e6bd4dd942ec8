// Package kubetest builds Kubernetes objects, and runs Berth and a kube-scheduler
// against the lab's control plane. test/kubernetes/README.md describes it.
package kubetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth/berth/test/berthtest"
)

// The schedulers that a pod may name.
const (
	Stock     = "default-scheduler"
	WithBerth = "berth-scheduler"
)

// Cluster is the lab, as its administrator.
type Cluster struct {
	berthtest.Client
	config *rest.Config
}

// Open returns an empty cluster that has Longhorn's resource definitions and the
// accounts of etc/kubernetes. Tests that use it cannot run in parallel.
func Open(t testing.TB) *Cluster {
	t.Helper()
	path := os.Getenv("BERTH_TEST_KUBECONFIG")
	require.NotEmpty(t, path, "run this under test/lab/kubernetes with")
	config, err := clientcmd.BuildConfigFromFlags("", path)
	require.NoError(t, err)
	transport, err := rest.TransportFor(config)
	require.NoError(t, err)
	c := &Cluster{Client: berthtest.Client{Base: config.Host, Transport: transport}, config: config}

	c.Apply(t, New("v1", "Namespace", "", LonghornNamespace, nil))
	for _, file := range []string{"rbac.yaml", "rbac-longhorn.yaml"} {
		for _, o := range Manifests(t, file) {
			c.Apply(t, o)
		}
	}
	installed := c.List(t, New("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "", nil))
	for _, definition := range LonghornDefinitions(t) {
		if installed[definition.Name()] == nil {
			c.Apply(t, definition)
		}
	}
	c.empty(t)
	return c
}

func (c *Cluster) empty(t testing.TB) {
	t.Helper()
	kinds := []Object{
		New("apps/v1", "StatefulSet", Namespace, "", nil), New("apps/v1", "Deployment", Namespace, "", nil),
		New("apps/v1", "ReplicaSet", Namespace, "", nil), New("policy/v1", "PodDisruptionBudget", Namespace, "", nil),
		Pod("", ""), Claim("", "", 0), PV("", "", "", "", 0), Class("", "", nil), Capacity("", "", 0), Node(""),
		New("storage.k8s.io/v1", "CSIDriver", "", "", nil),
	}
	for _, kind := range longhornKinds {
		kinds = append(kinds, longhorn(kind, "", nil))
	}
	for _, kind := range kinds {
		berthtest.Eventually(t, kind.Collection()+" is emptied", func() error {
			return c.Try(http.MethodDelete, kind.Collection()+"?gracePeriodSeconds=0", nil, nil)
		})
	}
}

// Manifests returns the objects in a file of etc/kubernetes.
func Manifests(t testing.TB, name string) (objects []Object) {
	t.Helper()
	file, err := os.Open(filepath.Join(berthtest.Root(t), "etc", "kubernetes", name))
	require.NoError(t, err)
	defer file.Close()
	for decoder := yaml.NewDecoder(file); ; {
		var o Map
		err := decoder.Decode(&o)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		objects = append(objects, o)
	}
}

// Create makes objects, several at a time, and fills in their uids. Claims and then pods
// come last: a bound claim that is made before its PV counts as lost.
func (c *Cluster) Create(t testing.TB, objects ...Object) {
	t.Helper()
	var waves [3][]Object
	for _, o := range objects {
		wave := 1 + slices.Index([]string{"PersistentVolumeClaim", "Pod"}, o.Text("kind"))
		waves[wave] = append(waves[wave], o)
	}
	for _, wave := range waves {
		require.NoError(t, berthtest.Parallel(len(wave), 16, func(i int) error {
			var made Object
			err := c.Try(http.MethodPost, wave[i].Collection()+"?fieldValidation=Strict", wave[i], &made)
			wave[i].Set("metadata.uid", made.UID())
			return err
		}))
	}
}

// Apply makes an object, or sets the fields that it names.
func (c *Cluster) Apply(t testing.TB, o Object) {
	t.Helper()
	c.With("Content-Type", "application/apply-patch+yaml").
		Must(t, http.MethodPatch, o.Path()+"?fieldManager=test&force=true&fieldValidation=Strict", o, nil)
}

// Patch merges fields into an object.
func (c *Cluster) Patch(t testing.TB, o Object, fields Map) {
	t.Helper()
	c.With("Content-Type", "application/merge-patch+json").
		Must(t, http.MethodPatch, o.Path()+"?fieldValidation=Strict", fields, nil)
}

// Delete removes objects.
func (c *Cluster) Delete(t testing.TB, objects ...Object) {
	t.Helper()
	require.NoError(t, berthtest.Parallel(len(objects), 16, func(i int) error {
		return c.Try(http.MethodDelete, objects[i].Path(), nil, nil)
	}))
}

// List returns, by name, the objects of like's kind and namespace.
func (c *Cluster) List(t testing.TB, like Object) map[string]Object {
	t.Helper()
	var list struct{ Items []Object }
	c.Must(t, http.MethodGet, like.Collection(), nil, &list)
	byName := map[string]Object{}
	for _, o := range list.Items {
		byName[o.Name()] = o
	}
	return byName
}

// Placed waits until all the pods have nodes, and returns those in order.
func (c *Cluster) Placed(t testing.TB, pods ...Object) []string {
	t.Helper()
	nodes := make([]string, len(pods))
	berthtest.Eventually(t, "the pods are placed", func() error {
		current := c.List(t, pods[0])
		for i, pod := range pods {
			if nodes[i] = current[pod.Name()].Text("spec", "nodeName"); nodes[i] == "" {
				status, _ := json.Marshal(current[pod.Name()]["status"])
				return fmt.Errorf("%s has no node: %s", pod.Name(), status)
			}
		}
		return nil
	})
	return nodes
}

// Refused waits until a pod is unschedulable, and returns the scheduler's message.
func (c *Cluster) Refused(t testing.TB, pod Object) (message string) {
	t.Helper()
	berthtest.Eventually(t, pod.Name()+" is unschedulable", func() error {
		var current struct {
			Spec   struct{ NodeName string }
			Status struct {
				Conditions []struct{ Reason, Message string }
			}
		}
		c.Must(t, http.MethodGet, pod.Path(), nil, &current)
		require.Empty(t, current.Spec.NodeName, "%s was placed", pod.Name())
		for _, condition := range current.Status.Conditions {
			if message = condition.Message; condition.Reason == "Unschedulable" {
				return nil
			}
		}
		return fmt.Errorf("its conditions are %v", current.Status.Conditions)
	})
	return message
}

// Kubeconfig returns the path of a kubeconfig for a service account of the namespace berth-system.
func (c *Cluster) Kubeconfig(t testing.TB, account string) string {
	t.Helper()
	var granted Object
	c.Must(t, http.MethodPost, "/api/v1/namespaces/berth-system/serviceaccounts/"+account+"/token", Map{"spec": Map{}}, &granted)
	return writeJSON(t, Map{
		"apiVersion": "v1", "kind": "Config", "current-context": "lab",
		"contexts": []Map{{"name": "lab", "context": Map{"cluster": "lab", "user": account}}},
		"clusters": []Map{{"name": "lab", "cluster": Map{"server": c.config.Host, "certificate-authority": c.config.CAFile}}},
		"users":    []Map{{"name": account, "user": Map{"token": granted.Text("status", "token")}}},
	})
}

func writeJSON(t testing.TB, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "file.yaml")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}
