package locality

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/scheduler"
)

func scrape(m *Monitor) string {
	registry, page := prometheus.NewPedanticRegistry(), httptest.NewRecorder()
	registry.MustRegister(m)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
	return page.Body.String()
}

type workloads []Workload

func (w workloads) Workloads(context.Context) ([]Workload, Feed, error) { return w, nil, nil }

func TestAVolumeThatNeedNotBeLocalDoesNotMakeItsPodAway(t *testing.T) {
	onB := func(id string, gb float64) *hoststate.Volume {
		return &hoststate.Volume{ID: id, Host: "b@lvm#p", SizeGB: gb}
	}
	monitor := NewMonitor(workloads{
		{ID: "anywhere", Host: "a", Volumes: []*hoststate.Volume{onB("x", 1)}, Disabled: []string{"x"}},
		{ID: "mixed", Host: "a", Volumes: []*hoststate.Volume{onB("y", 2), onB("z", 4)}, Disabled: []string{"y"}},
	}, &fakeCloud{}, 0)
	page := scrape(monitor)
	assert.Contains(t, page, "berth_locality_servers_away 1\n")
	assert.Contains(t, page, `berth_locality_volume_gigabytes{state="away"} 4`+"\n")
	assert.Contains(t, page, `berth_locality_volume_gigabytes{state="disabled"} 3`+"\n")
	assert.False(t, monitor.Latest().Server("anywhere").Away)
	assert.Equal(t, 4.0, monitor.Latest().Server("mixed").AwayGB)
}

func TestOnAnInventoryEachWayToDisableLocalityCounts(t *testing.T) {
	file, err := inventory.Parse("cloud.yaml", []byte(`
hosts:
  - {name: a, vcpus: {total: 9}, memory_mb: {total: 9}, disk_gb: {total: 9}}
  - {name: b, vcpus: {total: 9}, memory_mb: {total: 9}, disk_gb: {total: 9}}
volume_types: [{name: anywhere, extra_specs: {"berth:data_locality": disabled}}]
volumes:
  - {id: 00000000-0000-4000-8000-000000000001, host: "b@lvm#p", size_gb: 1}
  - {id: 00000000-0000-4000-8000-000000000002, host: "b@lvm#p", size_gb: 1, volume_type: anywhere}`))
	require.NoError(t, err)
	const disabled = hoststate.LocalityDisabled
	for way, ask := range map[string]func(*hoststate.Request){
		"none":    func(*hoststate.Request) {},
		"request": func(r *hoststate.Request) { r.Locality = disabled },
		"volume":  func(r *hoststate.Request) { r.Volumes[0].Locality = disabled },
		"hint":    func(r *hoststate.Request) { r.Hints = hoststate.Hints{hoststate.HintLocality: {string(disabled)}} },
		"flavor":  func(r *hoststate.Request) { r.Flavor.ExtraSpecs = map[string]string{modeSpec: string(disabled)} },
		"type":    func(r *hoststate.Request) { r.Volumes[0].ID = file.Volumes[1].ID },
	} {
		s := scheduler.New(scheduler.Options{Chain: &scheduler.Chain{}, Catalog: file})
		s.Replace(&file.Cloud)
		go func() { _ = s.Run(t.Context()) }()
		request := &scheduler.Request{Hosts: []string{"a"}}
		request.Volumes = []hoststate.VolumeRequest{{ID: file.Volumes[0].ID}}
		ask(&request.Request)
		_, err := s.Schedule(t.Context(), request)
		require.NoError(t, err, way)
		report, err := Inventory{File: file, Scheduler: s}.Monitor().Report(t.Context())
		require.NoError(t, err, way)
		want := Summary{Servers: 1, DisabledGB: 1}
		if way == "none" {
			want = Summary{Servers: 1, ServersAway: 1, AwayGB: 1}
		}
		assert.Equal(t, want, report.Summary, way)
	}
}

func TestAServerThatAnInventoryListsCanDisableLocality(t *testing.T) {
	for way, disabledGB := range map[string]float64{
		"name: none":         0,
		"locality: disabled": 1,
		`extra_specs: {"berth:data_locality": disabled}`:                1,
		`scheduler_hints: {"` + hoststate.HintLocality + `": disabled}`: 1,
	} {
		file, err := inventory.Parse("cloud.yaml", []byte(`
hosts:
  - {name: a, vcpus: {total: 9}, memory_mb: {total: 9}, disk_gb: {total: 9}, instances: [db]}
  - {name: b, vcpus: {total: 9}, memory_mb: {total: 9}, disk_gb: {total: 9}}
servers: [{id: db, vcpus: 1, memory_mb: 1, `+way+`}]
volumes: [{id: 00000000-0000-4000-8000-000000000001, host: "b@lvm#p", size_gb: 1, attached_to: [db]}]`))
		require.NoError(t, err, way)
		s := scheduler.New(scheduler.Options{Chain: &scheduler.Chain{}, Catalog: file})
		s.Replace(&file.Cloud)
		go func() { _ = s.Run(t.Context()) }()
		report, err := Inventory{File: file, Scheduler: s}.Monitor().Report(t.Context())
		require.NoError(t, err, way)
		assert.Equal(t, []float64{disabledGB, 1 - disabledGB}, []float64{report.Summary.DisabledGB, report.Summary.AwayGB}, way)
	}
}
