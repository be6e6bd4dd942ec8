//go:build kubernetes

package install

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

const (
	// home has the one replica of the volume "data".
	home     = "node-2"
	etcdSize = 3
)

// cluster has four nodes with Longhorn, a volume, and disks for etcd.
func cluster(t *testing.T) *k.Cluster {
	c := k.Open(t)
	objects := append(k.Replicated("data", "best-effort", 10, home), k.LonghornClass("best-effort", "best-effort"),
		k.Setting("current-longhorn-version", "v1.13.1"), k.Setting("node-drain-policy", "block-if-contains-last-replica"))
	for i := range 4 {
		name := fmt.Sprint("node-", i)
		objects = append(objects, k.Node(name), k.LonghornNode(name, 100),
			k.PV(fmt.Sprint("disk-", i), "", "disks", "disks.example.org", 8).Set("spec.claimRef", nil))
	}
	c.Create(t, objects...)
	return c
}

func TestTheChartPassesLintAndRefusesWhatCannotWork(t *testing.T) {
	for _, values := range []string{
		"webhook.enabled=true,rollouts.enabled=true", "scheduler.mode=default,service.clusterIP=fd00::1,longhorn.enabled=false",
		"etcd.endpoints={https://127.0.0.1:1},etcd.clientSecret=ours,secrets.create=false,webhook.enabled=true,webhook.caBundle=x",
	} {
		out, err := helm(t, "lint", "--strict", chart(t), "--set", "image=berth,"+values)
		assert.NoError(t, err, out)
	}
	r := newRelease(t, k.Open(t))
	for values, want := range map[string]string{
		"webhok.enabled=true":       "webhok",
		"etcd.replicas=2":           "etcd/replicas",
		"etcd.clientSecret=ours":    "set etcd.endpoints too",
		"longhorn.namespace=absent": "there is no namespace absent",
		"scheduler.mode=default":    "needs service.clusterIP",
		"scheduler.mode=default,service.clusterIP=127.96.0.80,webhook.enabled=true": "needs scheduler.mode=second",
		"secrets.create=false,webhook.enabled=true":                                 "set webhook.caBundle",
	} {
		out, err := r.tryInstall(t, values)
		assert.Error(t, err, values)
		assert.Contains(t, out, want)
	}
	out, _ := helm(t, "template", chart(t))
	assert.Contains(t, out, "--set image=")
}

// installation is the chart with its pods running.
type installation struct {
	*kubelet
	service *service
	etcd    []*container
	berths  []*container
}

func (in *installation) startEtcd(t *testing.T) {
	in.etcd = nil
	for _, pod := range in.placed(t, "berth-etcd", etcdSize) {
		in.etcd = append(in.etcd, in.run(t, pod, nil))
	}
	for _, member := range in.etcd {
		awaitHealthy(t, member)
	}
}

// awaitHealthy makes etcd's readiness probe.
func awaitHealthy(t *testing.T, member *container) {
	berthtest.Eventually(t, "etcd is ready", func() error {
		return berthtest.Client{Base: "http://" + member.ip + ":2381"}.Try(http.MethodGet, "/health?exclude=NOSPACE", nil, nil)
	})
}

func (in *installation) startBerths(t *testing.T, pods []k.Object) {
	in.berths = nil
	for _, pod := range pods {
		in.berths = append(in.berths, in.run(t, pod, func(text, kubeconfig string) string {
			return strings.Replace(text, "in-cluster", kubeconfig, 1)
		}))
	}
	for _, berth := range in.berths {
		api := in.api(t, berth)
		berthtest.Eventually(t, "berth is ready", func() error { return api.Try(http.MethodGet, "/readyz", nil, nil) })
		assert.NotContains(t, read(t, berth.log), "BERTH_", "it knows every variable")
	}
	in.service.sendTo(in.berths[0])
}

// awaitLeader waits until a replica answers for the extender.
func (in *installation) awaitLeader(t *testing.T) {
	berthtest.Eventually(t, "a leader is elected", func() error {
		for _, berth := range in.berths {
			if strings.Contains(read(t, berth.log), `msg="became leader" role=extender`) {
				return nil
			}
		}
		return errors.New("no log says so")
	})
}

// api calls one replica, as an operator who knows the Service's name.
func (in *installation) api(t *testing.T, berth *container) berthtest.Client {
	secure := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "berth." + in.namespace + ".svc"}
	require.True(t, secure.RootCAs.AppendCertsFromPEM([]byte(in.data(t, "Secret", "berth-tls")["ca.crt"])))
	return berthtest.Client{Base: "https://" + berth.ip + ":8780", Transport: &http.Transport{TLSClientConfig: secure}}.
		With("X-Auth-Token", in.data(t, "Secret", "berth-token")["token"])
}

// editConfig changes a scheduler's configuration and its extender entry.
func editConfig(t *testing.T, text string, edit func(config, extender k.Object)) string {
	var config k.Map
	require.NoError(t, yaml.Unmarshal([]byte(text), &config))
	edit(config, config["extenders"].([]any)[0].(k.Map))
	edited, err := yaml.Marshal(config)
	require.NoError(t, err)
	return string(edited)
}

func (in *installation) startSchedulers(t *testing.T) {
	for _, pod := range in.placed(t, "berth-scheduler", 2) {
		in.run(t, pod, func(text, kubeconfig string) string {
			return editConfig(t, text, func(config, extender k.Object) {
				config.Set("clientConnection.kubeconfig", kubeconfig)
				name := "berth." + in.namespace + ".svc"
				require.Equal(t, "https://"+name+":8780/extender", extender.Text("urlPrefix"))
				extender.Set("urlPrefix", "https://"+in.service.address+"/extender").Set("tlsConfig.serverName", name)
			})
		})
	}
}

func TestTheChart(t *testing.T) {
	values := []string{"etcd.storageClassName=disks", "webhook.enabled=true", "rollouts.enabled=true", "config.store.etcd_lease_ttl=4s"}
	r := newRelease(t, cluster(t))
	r.install(t, values...)
	in := &installation{kubelet: newKubelet(t, r), service: r.serve(t)}

	t.Run("its pods are admitted, placed and spread while Berth is down", func(t *testing.T) {
		critical := k.Pod("critical", k.Stock).Set("spec.priorityClassName", "system-cluster-critical")
		require.ErrorContains(t, r.Try(http.MethodPost, critical.Collection(), critical, nil), "insufficient quota", "as on GKE")
		for app, count := range map[string]int{"berth": 2, "berth-scheduler": 2, "berth-etcd": etcdSize} {
			nodes := map[string]bool{}
			for _, pod := range r.placed(t, app, count) {
				nodes[pod.Text("spec", "nodeName")] = true
				assert.Equal(t, k.Stock, pod.Text("spec", "schedulerName"))
			}
			assert.Len(t, nodes, count, app)
			awaitBudget(t, r, app, count)
		}
		// The tests reach the members by address.
		secret := r.data(t, "Secret", "berth-etcd-tls")
		pair, err := tls.X509KeyPair([]byte(secret["tls.crt"]), []byte(secret["tls.key"]))
		require.NoError(t, err)
		for _, pod := range r.placed(t, "berth-etcd", etcdSize) {
			assert.NoError(t, pair.Leaf.VerifyHostname(
				pod.Text("spec", "hostname")+"."+pod.Text("spec", "subdomain")+"."+r.namespace+".svc"))
		}
	})
	t.Run("the webhook fails open, and the doctor says so", func(t *testing.T) {
		assert.Equal(t, k.Stock, admitted(t, r, k.Pod("p", "", "data")))
		examine(t, "--namespace", r.namespace).has(t, "webhook", "warning", "failing open")
	})

	berths := r.placed(t, "berth", 2)
	in.startEtcd(t)
	in.startBerths(t, berths)
	in.startSchedulers(t)
	assert.Contains(t, in.berths[0].env, "BERTH_SOURCE_OWN_POD="+r.namespace+"/"+berths[0].Name())

	t.Run("the doctor finds all well, through either replica", func(t *testing.T) {
		for _, berth := range in.berths {
			in.service.sendTo(berth)
			berthtest.Eventually(t, "every check is ok", func() error {
				return examine(t, "--namespace", r.namespace, "--scheduler", k.WithBerth).allOK(9)
			})
		}
	})
	t.Run("the webhook", func(t *testing.T) { testWebhook(t, r) })
	t.Run("an upgrade keeps the secrets, and etcd's size", func(t *testing.T) {
		secrets := func() (all []map[string]string) {
			for _, name := range []string{"token", "tls", "scheduler-tls", "etcd-tls", "etcd-client-tls"} {
				all = append(all, r.data(t, "Secret", "berth-"+name))
			}
			return all
		}
		before := secrets()
		r.install(t, values...)
		assert.True(t, assert.ObjectsAreEqual(before, secrets()))
		assert.Equal(t, k.WithBerth, admitted(t, r, k.Pod("p", "", "data")), "the API server still trusts Berth")
		out, _ := r.tryInstall(t, append(values, "etcd.replicas=5")...)
		assert.Contains(t, out, "etcd.replicas must stay 3")
	})

	// What follows replaces processes, which must outlive a subtest.
	var rollout struct{ ID string }
	berthtest.Eventually(t, "a rollout is made", func() error {
		return in.api(t, in.berths[0]).Try(http.MethodPost, "/v1/rollouts", k.Map{"action": "drain", "hosts": []string{"node-3"}}, &rollout)
	})
	everyReplicaHasIt := func(when string) {
		for _, berth := range in.berths {
			api := in.api(t, berth)
			berthtest.Eventually(t, "a replica has the rollout "+when, func() error {
				return api.Try(http.MethodGet, "/v1/rollouts/"+rollout.ID, nil, nil)
			})
		}
	}
	everyReplicaHasIt("from the leader")
	in.replaceEtcdMember(t)
	for _, process := range append(in.berths, in.etcd...) {
		process.stop()
	}
	in.startEtcd(t)
	in.startBerths(t, berths)
	everyReplicaHasIt("after every pod was killed")

	t.Run("the default scheduler", func(t *testing.T) { testDefaultScheduler(t, in) })
}

func TestTheChartOnYourOwnEtcd(t *testing.T) {
	etcd, r := etcdtest.Start(t, 1), newRelease(t, cluster(t))
	r.install(t, "etcd.endpoints={"+etcd.Endpoints()[0]+"}", "replicas=1")
	assert.Empty(t, r.List(t, r.object("apps/v1", "StatefulSet", "")))
	in := &installation{kubelet: newKubelet(t, r), service: r.serve(t)}
	in.startBerths(t, r.placed(t, "berth", 1))
	stamp, err := etcd.Client(t).Get(t.Context(), "/berth/format")
	require.NoError(t, err)
	assert.Len(t, stamp.Kvs, 1)
	examine(t, "--namespace", r.namespace).has(t, "rights", "ok", r.namespace).
		has(t, "rights for rollouts", "warning", "may not patch nodes, create pods/eviction")
}

func awaitBudget(t *testing.T, r *release, app string, pods int) {
	berthtest.Eventually(t, "a budget covers "+app, func() error {
		var budget struct {
			Status struct{ ExpectedPods, DesiredHealthy int }
		}
		r.Must(t, http.MethodGet, r.object("policy/v1", "PodDisruptionBudget", app).Path(), nil, &budget)
		if budget.Status.ExpectedPods != pods || budget.Status.DesiredHealthy != pods-1 {
			return fmt.Errorf("%+v", budget.Status)
		}
		return nil
	})
}

// replaceEtcdMember loses the last member's volume, and then does as the manual says.
func (in *installation) replaceEtcdMember(t *testing.T) {
	const lost = "berth-etcd-2"
	in.etcd[2].stop()
	require.NoError(t, os.RemoveAll(filepath.Join(in.claims, "data-"+lost)))
	said, err := helm(t, "upgrade", "berth", chart(t), "-n", in.namespace, "--reuse-values", "--set", "etcd.initialClusterState=existing")
	require.NoError(t, err, said)
	etcdctl := func(args ...string) (out []byte) {
		berthtest.Eventually(t, "etcdctl "+strings.Join(args, " "), func() (err error) {
			cmd := exec.Command("etcdctl", args...)
			cmd.Env = in.etcd[0].env
			if out, err = cmd.CombinedOutput(); err != nil {
				return errors.New(string(out))
			}
			return nil
		})
		return out
	}
	id := regexp.MustCompile(`(\w+), started, ` + lost).FindSubmatch(etcdctl("member", "list"))
	require.NotNil(t, id)
	etcdctl("member", "remove", string(id[1]))
	etcdctl("member", "add", lost, "--peer-urls=https://"+in.etcd[0].local.Replace(in.etcdHost(lost)+":2380"))
	in.etcd[2] = in.run(t, in.placed(t, "berth-etcd", etcdSize)[2], nil)
	awaitHealthy(t, in.etcd[2])
}

// testDefaultScheduler runs the configuration as it is written, but for its paths and the profile's
// name, which the lab's own scheduler has. One more profile lacks percentageOfNodesToScore.
func testDefaultScheduler(t *testing.T, in *installation) {
	in.install(t, "etcd.storageClassName=disks", "scheduler.mode=default", "scheduler.kubeconfig="+os.Getenv("BERTH_TEST_KUBECONFIG"))
	folder, files := t.TempDir(), in.data(t, "Secret", "berth-scheduler-tls")
	text := strings.ReplaceAll(in.data(t, "ConfigMap", "berth-scheduler")["scheduler-config.yaml"], "/etc/berth/tls", folder)
	files["config.yaml"] = editConfig(t, text, func(config, extender k.Object) {
		require.Equal(t, "https://"+in.service.address+"/extender", extender.Text("urlPrefix"))
		profile := k.Object(config["profiles"].([]any)[0].(k.Map))
		require.Equal(t, k.Stock, profile.Text("schedulerName"))
		config["profiles"] = []any{profile.Set("schedulerName", "extended"), k.Map{"schedulerName": "sampling"}}
	})
	writeFiles(t, folder, files)
	var nodes []k.Object
	for i := range 116 {
		nodes = append(nodes, k.Node(fmt.Sprint("more-", i)))
	}
	in.Create(t, nodes...)
	log, _ := start(t, nil, "kube-scheduler", "--config", filepath.Join(folder, "config.yaml"), "--secure-port=0")

	probe := func(scheduler string) report {
		return examine(t, "--namespace", in.namespace, "--scheduler", scheduler)
	}
	in.awaitLeader(t)
	probe("extended").has(t, "scheduler", "ok", "called Berth just now")
	probe("sampling").has(t, "scheduler", "warning", "a sample of 100 of the 120 nodes")
	followed := k.Pod("followed", "extended", "data")
	in.Create(t, followed)
	assert.Equal(t, []string{home}, in.Placed(t, followed))

	in.service.sendTo(nil)
	unchecked := k.Pod("unchecked", "extended")
	in.Create(t, unchecked)
	in.Placed(t, unchecked)
	probe("extended").has(t, "scheduler", "failed", "ignorable hides that")
	assert.Contains(t, read(t, log), "Skipping extender")
}
