//go:build faults

package faults

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

func says(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

var misbehaviours = map[string]http.HandlerFunc{
	"hangs": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	"stalls in the body": func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, `{"volume": `)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	},
	"drops connections": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	"answers 502":       says(http.StatusBadGateway, "<h1>Bad Gateway</h1>"),
	"answers HTML":      says(http.StatusOK, "<html>Welcome!</html>"),
	"answers nothing":   says(http.StatusOK, "{}"),
	"has wrong types": says(http.StatusOK, `{"volume": 7, "flavor": [], "token": "x",
		"services": {}, "pools": [null], "resource_providers": [3]}`),
}

// probe is a request that no cache can answer.
type probe func(berthtest.Client) (berthtest.Response, error)

func plain(client berthtest.Client) (berthtest.Response, error) {
	return client.Do(http.MethodPost, "/v1/schedule", claim(ids(uuid.NewString(), 1)))
}

func hinted(client berthtest.Client) (berthtest.Response, error) {
	hint := object{"same_host_volume_id": uuid.NewString()}
	return client.Do(http.MethodPost, "/v1/schedule", claim(ids(uuid.NewString(), 1), "scheduler_hints", hint))
}

func byFlavor(client berthtest.Client) (berthtest.Response, error) {
	return client.Do(http.MethodPost, "/v1/schedule", object{"flavor": object{"id": uuid.NewString()}})
}

func newcomer(client berthtest.Client) (berthtest.Response, error) {
	return plain(client.With("X-Auth-Token", uuid.NewString()))
}

func (p probe) expect(client berthtest.Client, status int) error {
	response, err := p(client)
	if err == nil && response.Status != status {
		return fmt.Errorf("wanted %d, got %s", status, response)
	}
	return err
}

// awaitGoroutines allows for fewer than one burst would leak.
func awaitGoroutines(t *testing.T, server *berthtest.Server, before float64) {
	berthtest.Eventually(t, "the goroutines have ended", func() error {
		if now := metric(t, server, "go_goroutines"); now > before+15 {
			return fmt.Errorf("there are %v, and were %v", now, before)
		}
		return nil
	})
}

func TestAFailingServiceStopsOnlyWhatNeedsIt(t *testing.T) {
	for service, needy := range map[string]probe{"volume": hinted, "compute": byFlavor, "identity": newcomer} {
		t.Run(service, func(t *testing.T) {
			// Only the time limit on calls to the cloud can end a request.
			cloud, server, client := onFakeCloud(t, berthtest.Config{
				"source.timeout": "1s", "source.refresh_interval": "500ms", "source.max_age": "1h",
				"server.request_timeout": "1h", "server.token_cache_ttl": "1h",
			})
			healthy := func() error { return needy.expect(client, http.StatusOK) }
			berthtest.Eventually(t, "the probe succeeds", func() error { return probe(plain).expect(client, http.StatusOK) })
			before := metric(t, server, "go_goroutines")
			for name, misbehave := range misbehaviours {
				berthtest.Eventually(t, "the service works", healthy)
				cloud.faults.Store(service, misbehave)
				assert.NoError(t, berthtest.Parallel(40, 40, func(i int) error {
					if i%4 == 0 {
						return probe(plain).expect(client, http.StatusOK)
					}
					return needy.expect(client, http.StatusServiceUnavailable)
				}), "when it %s", name)
				cloud.faults.Delete(service)
			}
			berthtest.Eventually(t, "the service works", healthy)
			awaitGoroutines(t, server, before)
		})
	}
}

func TestGarbageNeverPassesForFreshHostState(t *testing.T) {
	cloud, _, client := onFakeCloud(t, berthtest.Config{"source.refresh_interval": "100ms", "source.max_age": "1s"})
	for _, service := range []string{"compute", "placement"} {
		cloud.faults.Store(service, misbehaviours["answers nothing"])
		awaitStatus(t, client, http.MethodGet, "/readyz", nil, http.StatusServiceUnavailable)
		require.NoError(t, probe(plain).expect(client, http.StatusServiceUnavailable))
		cloud.faults.Delete(service)
		berthtest.Eventually(t, "claims succeed", func() error { return probe(plain).expect(client, http.StatusOK) })
	}
}

func TestPastTheLimitTheAnswerIs429AndMemoryStaysBounded(t *testing.T) {
	const limit, flood = 8, 2000
	cloud, server, client := onFakeCloud(t, berthtest.Config{
		"server.max_concurrent_requests": limit, "server.request_timeout": "1h", "source.timeout": "1h", "log.level": "warn",
	})
	var waiting atomic.Int64
	release, stopWaiting := context.WithCancel(t.Context())
	cloud.faults.Store("volume", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, id, _ := strings.Cut(r.URL.Path, "/volumes/"); uuid.Validate(id) == nil {
			waiting.Add(1)
			<-release.Done()
		}
		w.WriteHeader(http.StatusBadGateway)
	}))
	goroutines := metric(t, server, "go_goroutines")
	stop := load(t, limit, func(context.Context, int) {
		assert.NoError(t, probe(hinted).expect(client, http.StatusServiceUnavailable))
	})
	require.Eventually(t, func() bool { return waiting.Load() == limit }, berthtest.Patience, 10*time.Millisecond)

	before, body := metric(t, server, "process_resident_memory_bytes"), strings.Repeat(" ", 200<<10)+"{}"
	require.NoError(t, berthtest.Parallel(flood, 64, func(int) error {
		response, err := server.Client().Do(http.MethodPost, "/v1/schedule", body)
		if err == nil && (response.Status != http.StatusTooManyRequests || response.Header.Get("Retry-After") == "") {
			return fmt.Errorf("got %s", response)
		}
		return err
	}))
	grown := metric(t, server, "process_resident_memory_bytes") - before
	t.Logf("%d MiB of refused bodies grew the process by %.0f MiB", flood*len(body)>>20, grown/(1<<20))
	assert.Less(t, grown, float64(flood*len(body)/4))
	client.Must(t, http.MethodGet, "/readyz", nil, nil)

	stopWaiting()
	stop()
	require.NoError(t, probe(plain).expect(client, http.StatusOK))
	awaitGoroutines(t, server, goroutines)
}
