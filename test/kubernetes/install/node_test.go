//go:build kubernetes

package install

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

// The lab has no kubelet, kube-proxy or DNS. This file stands in for them, on loopback.

type named struct{ Name string }

type podSpec struct {
	ServiceAccountName string
	Containers         []struct {
		Command, Args []string
		EnvFrom       []struct{ ConfigMapRef named }
		Env           []struct {
			Name, Value string
			ValueFrom   struct {
				FieldRef     struct{ FieldPath string }
				SecretKeyRef struct{ Name, Key string }
			}
		}
		VolumeMounts []struct{ Name, MountPath string }
	}
	Volumes []struct {
		Name                  string
		ConfigMap             named
		Secret                struct{ SecretName string }
		PersistentVolumeClaim struct{ ClaimName string }
	}
}

// kubelet runs a pod's command, with its environment and volumes, as a process.
type kubelet struct {
	*release
	// claims has a folder for each PersistentVolumeClaim.
	claims string
	// addresses replaces the names of etcd's members, each with its port.
	addresses []string
	started   int
}

func newKubelet(t *testing.T, r *release) *kubelet {
	l := &kubelet{release: r, claims: t.TempDir()}
	for member := range 3 {
		for _, port := range []string{"2379", "2380"} {
			l.addresses = append(l.addresses, l.etcdHost(fmt.Sprint("berth-etcd-", member))+":"+port, berthtest.FreeAddr(t))
		}
	}
	return l
}

func (r *release) etcdHost(pod string) string { return pod + ".berth-etcd." + r.namespace + ".svc" }

// container is a pod's process.
type container struct {
	ip, log string
	env     []string
	// local turns the pod's paths and addresses into this machine's.
	local *strings.Replacer
	stop  func()
}

// run starts a pod until the test ends. edit, unless nil, may change each file of a ConfigMap.
func (l *kubelet) run(t *testing.T, pod k.Object, edit func(text, kubeconfig string) string) *container {
	t.Helper()
	var spec podSpec
	data, err := json.Marshal(pod["spec"])
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &spec))
	l.started++
	c := &container{ip: fmt.Sprint("127.97.0.", l.started)}

	known, own := strings.NewReplacer(l.addresses...), l.etcdHost(pod.Name())
	pairs := append(slices.Clone(l.addresses), "0.0.0.0:8780", c.ip+":8780", "0.0.0.0:2381", c.ip+":2381",
		"0.0.0.0:2379", known.Replace(own+":2379"), "127.0.0.1:2379", known.Replace(own+":2379"),
		"0.0.0.0:2380", known.Replace(own+":2380"))
	folders := map[string]string{}
	for _, volume := range spec.Volumes {
		if folders[volume.Name] = t.TempDir(); volume.PersistentVolumeClaim.ClaimName != "" {
			folders[volume.Name] = filepath.Join(l.claims, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	for _, mount := range spec.Containers[0].VolumeMounts {
		pairs = append(pairs, mount.MountPath, folders[mount.Name])
	}
	c.local = strings.NewReplacer(pairs...)
	for _, volume := range spec.Volumes {
		var files map[string]string
		if name := volume.Secret.SecretName; name != "" {
			files = l.data(t, "Secret", name)
		} else if name := volume.ConfigMap.Name; name != "" {
			files = l.data(t, "ConfigMap", name)
			for name, text := range files {
				files[name] = edit(c.local.Replace(text), l.kubeconfig(t, spec.ServiceAccountName))
			}
		}
		writeFiles(t, folders[volume.Name], files)
	}

	variables := l.environment(t, pod, spec, c.ip)
	for name, value := range variables {
		c.env = append(c.env, name+"="+c.local.Replace(value))
	}
	command := slices.Concat(spec.Containers[0].Command, spec.Containers[0].Args)
	for i, word := range command {
		command[i] = c.local.Replace(expand(word, variables))
	}
	if len(spec.Containers[0].Command) == 0 {
		command = append([]string{berthtest.Binary(t)}, command...)
	}
	c.log, c.stop = start(t, c.env, command...)
	return c
}

func (l *kubelet) environment(t *testing.T, pod k.Object, spec podSpec, ip string) map[string]string {
	variables := map[string]string{}
	for _, from := range spec.Containers[0].EnvFrom {
		variables = l.data(t, "ConfigMap", from.ConfigMapRef.Name)
	}
	fields := map[string]string{"metadata.name": pod.Name(), "metadata.namespace": l.namespace, "status.podIP": ip}
	for _, v := range spec.Containers[0].Env {
		variables[v.Name] = expand(v.Value, variables) + fields[v.ValueFrom.FieldRef.FieldPath]
		if secret := v.ValueFrom.SecretKeyRef; secret.Name != "" {
			variables[v.Name] = l.data(t, "Secret", secret.Name)[secret.Key]
		}
	}
	return variables
}

func expand(text string, variables map[string]string) string {
	return regexp.MustCompile(`\$\(\w+\)`).ReplaceAllStringFunc(text, func(name string) string {
		return variables[strings.Trim(name, "$()")]
	})
}

func writeFiles(t *testing.T, folder string, files map[string]string) {
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
}

// start runs a command until it is killed with stop, or the test ends.
func start(t *testing.T, env []string, command ...string) (log string, stop func()) {
	out, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer out.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = append([]string{}, env...), out, out, berthtest.DieWithParent()
	require.NoError(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // It may have ended by itself, which the log shows.
		_ = cmd.Wait()
	})
	t.Cleanup(func() {
		if stop(); t.Failed() {
			text := read(t, out.Name())
			t.Logf("end of the log of %s:\n%s", filepath.Base(command[0]), text[max(0, len(text)-1500):])
		}
	})
	return out.Name(), stop
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// service takes connections at the address of the Service berth, which on the lab is one of loopback.
type service struct {
	address string

	mu      sync.Mutex
	backend *container
	open    []net.Conn
}

func (r *release) serve(t *testing.T) *service {
	s := &service{address: r.get(t, "Service", "berth").Text("spec", "clusterIP") + ":8780"}
	require.True(t, strings.HasPrefix(s.address, "127."), s.address)
	socket, err := net.Listen("tcp", s.address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close(); s.sendTo(nil) })
	go func() {
		for caller, err := socket.Accept(); err == nil; caller, err = socket.Accept() {
			go s.relay(caller)
		}
	}()
	return s
}

// sendTo cuts all connections, and sends new ones to a pod, or with nil to none.
func (s *service) sendTo(backend *container) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, connection := range s.open {
		_ = connection.Close()
	}
	s.backend, s.open = backend, nil
}

func (s *service) relay(caller net.Conn) {
	defer caller.Close()
	s.mu.Lock()
	backend := s.backend
	s.open = append(s.open, caller)
	s.mu.Unlock()
	if backend == nil {
		return
	}
	pod, err := net.Dial("tcp", backend.ip+":8780")
	if err != nil {
		return
	}
	go func() { _, _ = io.Copy(pod, caller); _ = pod.Close() }()
	_, _ = io.Copy(caller, pod)
}
