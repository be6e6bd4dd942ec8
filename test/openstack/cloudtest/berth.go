package cloudtest

import (
	"maps"
	"net/http"
	"testing"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
)

// Berth is a `berth serve` whose source is the cloud under test.
type Berth struct {
	*berthtest.Server
	env *Env
}

// Claim is an entry of /v1/claims.
type Claim struct {
	InstanceID string `json:"instance_id"`
	Host       string `json:"host"`
	Pools      []Hold `json:"pools"`
}

// Hold is room that a claim holds in a pool, or has held.
type Hold struct {
	Pool    string `json:"pool"`
	SizeGB  int    `json:"size_gb"`
	EndedAt string `json:"ended_at"`
}

// NewBerth prepares a server and does not start it. It refreshes its host state every
// second, and its claims do not expire during a test, unless config says otherwise.
func (e *Env) NewBerth(t testing.TB, config berthtest.Config) *Berth {
	t.Helper()
	server := berthtest.NewServer(t, "--os-cloud", ServiceCloud())
	server.Env = []string{"OS_CLIENT_CONFIG_FILE=" + CloudsYAML()}
	server.Config = berthtest.Config{
		"boot_api.nova_url":       e.Admin.Nova.Base,
		"source.refresh_interval": "1s",
		"claims.ttl":              "1h",
	}
	maps.Copy(server.Config, config)
	return &Berth{Server: server, env: e}
}

// StartBerth is NewBerth, started and ready.
func (e *Env) StartBerth(t testing.TB, config berthtest.Config) *Berth {
	t.Helper()
	berth := e.NewBerth(t, config)
	berth.Start(t)
	return berth
}

// StartReplica is StartBerth, with the store in an etcd that other replicas may share.
func (e *Env) StartReplica(t testing.TB, cluster *etcdtest.Cluster, config berthtest.Config) *Berth {
	t.Helper()
	berth := e.NewBerth(t, berthtest.Config{"store.etcd_endpoints": cluster.Endpoints(), "store.etcd_lease_ttl": "4s"})
	maps.Copy(berth.Config, config)
	berth.DataDir = ""
	berth.Start(t)
	return berth
}

// ServiceCloud names the entry of clouds.yaml that Berth itself signs in with.
func ServiceCloud() string { return Setting("SERVICE_CLOUD", "service") }

// Nova returns the account's client for Berth's /v2.1.
func (b *Berth) Nova(a *Account) berthtest.Client { return a.Nova.At(b.URL() + "/v2.1") }

// V1 returns the account's client for Berth's /v1.
func (b *Berth) V1(a *Account) berthtest.Client { return a.Nova.At(b.URL() + "/v1") }

// Claims returns the first page of claims.
func (b *Berth) Claims(t testing.TB) []Claim {
	t.Helper()
	return list[Claim](t, b.V1(b.env.Admin), "/claims", "claims")
}

// AwaitNoClaims shows that claims were settled, as by default none expires during a test.
func (b *Berth) AwaitNoClaims(t testing.TB) {
	t.Helper()
	berthtest.Eventually(t, "every claim is settled", func() error { return none(b.Claims(t)) })
}

// AwaitHost returns once Berth would place a server on the host.
func (b *Berth) AwaitHost(t testing.TB, host Host) {
	t.Helper()
	request := Object{"flavor": Object{"vcpus": 1, "memory_mb": 1}, "hosts": []string{host.Name}, "dry_run": true}
	berthtest.Eventually(t, "Berth can use "+host.Name, func() error {
		return b.V1(b.env.Admin).Try(http.MethodPost, "/schedule", request, nil)
	})
}

// Region adds a region to Keystone, for as long as the test runs, and returns its name.
func (b *Berth) Region(t testing.TB) string {
	t.Helper()
	return b.env.NewRegion(t, b.URL()+"/v2.1")
}

// NewRegion adds a region with this compute endpoint and the cloud's other public ones.
func (e *Env) NewRegion(t testing.TB, computeURL string) string {
	t.Helper()
	type endpoint struct {
		URL       string `json:"url"`
		ServiceID string `json:"service_id"`
	}
	keystone := e.Admin.Keystone
	originals := list[endpoint](t, keystone, "/endpoints?interface=public&region_id="+e.Admin.Region, "endpoints")
	compute := list[named](t, keystone, "/services?type=compute", "services")[0].ID

	region := create(t, keystone, "/regions", "region", Object{"description": e.Name("region")})
	t.Cleanup(func() { keystone.Must(t, http.MethodDelete, "/regions/"+region, nil, nil) })
	for _, original := range originals {
		if original.ServiceID == compute {
			original.URL = computeURL
		}
		id := create(t, keystone, "/endpoints", "endpoint", Object{
			"service_id": original.ServiceID, "url": original.URL, "interface": "public", "region_id": region,
		})
		t.Cleanup(func() { keystone.Must(t, http.MethodDelete, "/endpoints/"+id, nil, nil) })
	}
	return region
}
