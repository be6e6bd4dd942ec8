package api

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/etc"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
	"github.com/berth/berth/internal/store"
)

const onNode07 = `"scheduler_hints": {"same_host_volume_id": "7c9e6679-7425-40de-944b-e07fc1f90ae7"}`

// demo serves the demo cloud with the real scheduler.
func demo(t testing.TB, changes ...func(*Options)) *Router {
	cloud, err := inventory.Parse("demo", etc.DemoCloud)
	require.NoError(t, err)
	cfg := config.Default()
	chain, _, err := policy.Build(cfg, nil, nil)
	require.NoError(t, err)
	placer := scheduler.New(scheduler.Options{
		Chain: chain, Catalog: cloud, Store: store.NewMemory(), Settings: policy.Settings(cfg),
		MaxAge: time.Hour, ClaimTTL: time.Hour, Logger: slog.New(slog.DiscardHandler),
	})
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	go func() { _ = placer.Run(ctx) }()
	require.NoError(t, cloud.Run(ctx, placer))
	require.NoError(t, placer.WaitReady(ctx))
	router := newRouter(changes...)
	Placer{Scheduler: placer, Catalog: cloud}.Mount(router)
	return router
}

func place(t testing.TB, router *Router, body string) scheduler.Decision {
	t.Helper()
	return decoded[scheduler.Decision](t, call(router, "POST", "/v1/schedule", body), 200)
}

func claimIDs(t *testing.T, router *Router, query string) (ids []string, next string) {
	t.Helper()
	page := decoded[claimsPage](t, call(router, "GET", "/v1/claims?"+query, ""), 200)
	for _, claim := range page.Claims {
		ids = append(ids, claim.InstanceID)
	}
	return ids, page.NextMarker
}

func TestHintedPlacement(t *testing.T) {
	router := demo(t)
	answer := decoded[map[string]json.RawMessage](t,
		call(router, "POST", "/v1/schedule", small(onNode07, `"dry_run": true`)), 200)
	assert.Regexp(t, `"host":"node07","weight":[\d.]+,"local":true,"alternates":\[\]`, string(answer["placements"]))
	assert.Contains(t, string(answer["filters"]), `{"name":"VolumeAffinityFilter","in":36,"out":1}`)
	assert.NotContains(t, answer, "hosts")
	assert.JSONEq(t, `{"claims": []}`, call(router, "GET", "/v1/claims", "").Body.String())
}

func TestRefusalExplainsItself(t *testing.T) {
	answer := call(demo(t), "POST", "/v1/schedule", `{"flavor": {"vcpus": 1, "memory_mb": 9999999}, "explain": true}`)
	failure := failureOf(t, answer, 409)
	assert.Equal(t, "no_valid_host", failure.Code)
	assert.Contains(t, failure.Message, "RamFilter")
	refusal := decoded[scheduler.Decision](t, answer, 409)
	assert.Contains(t, refusal.Filters, scheduler.FilterCount{Name: "RamFilter", In: 36})
	require.Len(t, refusal.Hosts, 36)
	assert.Contains(t, refusal.Hosts[0].Reason, "9999999")
}

func TestUnknownThingsAreBadRequests(t *testing.T) {
	router := demo(t)
	for body, message := range map[string]string{
		`{"flavor": {"id": "huge"}}`:                                   `flavor: there is no flavor "huge"`,
		small(`"scheduler_hints": {"same_host_volume_id": "missing"}`): "volume.*missing",
		small(`"scheduler_hints": {"group": "missing"}`):               "group.*missing",
		small(`"volumes": [{"size_gb": 1, "volume_type": "missing"}]`): "type.*missing",
	} {
		assert.Regexp(t, message, failureOf(t, call(router, "POST", "/v1/schedule", body), 400).Message)
	}
}

func TestNamedFlavorAndImageAreLookedUp(t *testing.T) {
	router := demo(t)
	assert.Contains(t, []string{"node35", "node36"}, place(t, router, `{"flavor": {"name": "gpu"}}`).Placements[0].Host)
	assert.Equal(t, 409, call(router, "POST", "/v1/schedule",
		`{"flavor": {"name": "gpu", "extra_specs": {"resources:VGPU": "999"}}}`).Code)

	known := place(t, router, small(`"image": {"name": "debian"}`))
	assert.Empty(t, known.Warnings)
	assert.Regexp(t, `image "plan9" was not found`, place(t, router, small(`"image": {"name": "plan9"}`)).Warnings)
}

func TestCandidateList(t *testing.T) {
	router := demo(t)
	decision := place(t, router, small(`"shortlist": true, "hosts": ["node03", `+series(60_000, `"other%d"`)+`]`))
	assert.Equal(t, "node03", decision.Placements[0].Host)
	assert.Equal(t, 409, call(router, "POST", "/v1/schedule", small(`"hosts": []`)).Code)
}

func TestLifeOfAClaim(t *testing.T) {
	router, body := demo(t), small(onNode07, `"instance_ids": ["vm:1"], "project_id": "demo"`)
	assert.False(t, place(t, router, body).Replayed)
	assert.True(t, place(t, router, body).Replayed)
	assert.Equal(t, "conflict",
		failureOf(t, call(router, "POST", "/v1/schedule", small(`"instance_ids": ["vm:1"]`)), 409).Code)

	claim := decoded[scheduler.Claim](t, call(router, "GET", "/v1/claims/"+url.QueryEscape("vm:1"), ""), 200)
	assert.Equal(t, "node07", claim.Host)
	assert.Equal(t, 204, call(router, "DELETE", "/v1/claims/vm:1", "").Code)
	assert.Equal(t, "not_found", failureOf(t, call(router, "DELETE", "/v1/claims/vm:1", ""), 404).Code)
	assert.Equal(t, "not_found", failureOf(t, call(router, "GET", "/v1/claims/vm:1", ""), 404).Code)
}

func TestListingClaims(t *testing.T) {
	router := demo(t)
	place(t, router, small(`"instance_ids": ["c", "a"], "project_id": "demo"`, onNode07))
	place(t, router, small(`"instance_ids": ["b"], "hosts": ["node01"]`))
	for query, want := range map[string]struct {
		ids  []string
		next string
	}{
		"limit=5000&marker=":     {[]string{"a", "b", "c"}, ""},
		"limit=2":                {[]string{"a", "b"}, "b"},
		"limit=2&marker=b":       {[]string{"c"}, ""},
		"host=node01":            {[]string{"b"}, ""},
		"project_id=demo":        {[]string{"a", "c"}, ""},
		"project_id=demo&host=x": {},
	} {
		ids, next := claimIDs(t, router, query)
		assert.Equal(t, want.ids, ids, query)
		assert.Equal(t, want.next, next, query)
	}
}

func TestBadClaimParameters(t *testing.T) {
	router := demo(t)
	for _, c := range [][3]string{
		{"GET", "?limit=0", "limit"}, {"GET", "?limit=-1", "limit"}, {"GET", "?limit=many", "limit"},
		{"GET", "?limit=99999999999999999999", "limit"}, {"GET", "?limit=1&limit=2", "limit"}, {"GET", "?hots=a", "hots"},
		{"GET", "/a%2Fmove", "instance_id"}, {"DELETE", "/a%20b", "instance_id"}, {"DELETE", "/a?move=1", "move"},
	} {
		assert.Equal(t, c[2], failureOf(t, call(router, c[0], "/v1/claims"+c[1], ""), 400).Field, c)
	}
}

// No body may be the server's fault, or get an answer that is not JSON.
func FuzzSchedule(f *testing.F) {
	f.Add(everyField)
	f.Add(small(onNode07, `"explain": true, "volumes": [{"size_gb": 40, "volume_type": "thick"}], "num_instances": 3`))
	f.Add(`{"flavor": {"name": "gpu", "extra_specs": {"resources:VCPU": "2", "capabilities:cpu_info:arch": "<in> x86"}}}`)
	for _, c := range badRequests {
		f.Add(c.body)
	}
	router := demo(f)
	f.Fuzz(func(t *testing.T, body string) {
		answer := call(router, "POST", "/v1/schedule", body)
		require.Contains(t, []int{200, 400, 409, 413}, answer.Code, answer.Body.String())
		require.True(t, json.Valid(answer.Body.Bytes()))
	})
}

func BenchmarkDryRun(b *testing.B) {
	router, body := demo(b), small(onNode07, `"dry_run": true`)
	b.ReportAllocs()
	for b.Loop() {
		if answer := call(router, "POST", "/v1/schedule", body); answer.Code != 200 {
			b.Fatal(answer.Body)
		}
	}
}

func BenchmarkDecode60000Hosts(b *testing.B) {
	body := small(`"hosts": [` + series(60_000, `"node%05d.example.org"`) + `]`)
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		if _, err := parse(body); err != nil {
			b.Fatal(err)
		}
	}
}
