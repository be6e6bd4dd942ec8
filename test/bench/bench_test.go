// Package bench measures the real binary over HTTP, on generated clouds.
// docs/performance.md has the figures.
package bench

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/fleetgen"
)

// cloudOf prepares a server whose hosts have as many instances and volumes as
// those of fleetgen.Large. It also returns some volumes on hosts that are in service.
func cloudOf(b *testing.B, hosts int) (*berthtest.Server, []string) {
	large := fleetgen.Large
	contents := fleetgen.Generate(fleetgen.Spec{
		Seed: 1, Hosts: hosts, Instances: large.Instances * hosts / large.Hosts,
		Volumes: large.Volumes * hosts / large.Hosts,
	})
	inService := map[string]bool{}
	for i, h := range contents.Cloud.Hosts {
		inService[contents.Cloud.Pools[i].Name] = h.Enabled && h.Up
	}
	var volumes []string
	for _, v := range contents.Volumes[:200] {
		if inService[v.Host] {
			volumes = append(volumes, v.ID)
		}
	}
	return serverOn(b, contents), volumes
}

func serverOn(b *testing.B, contents *inventory.Contents) *berthtest.Server {
	path := filepath.Join(b.TempDir(), "cloud.json")
	file, err := os.Create(path)
	require.NoError(b, err)
	require.NoError(b, inventory.Write(file, contents))
	require.NoError(b, file.Close())
	return berthtest.NewServer(b, "--inventory", path)
}

func scheduleRequest(addr, body string) []byte {
	const head = "POST /v1/schedule HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
	return fmt.Appendf(nil, head+"%s", addr, len(body), body)
}

func bySize(b *testing.B, sizes []int, run func(b *testing.B, hosts int)) {
	for _, hosts := range sizes {
		b.Run(fmt.Sprint(hosts, " hosts"), func(b *testing.B) { run(b, hosts) })
	}
}

func BenchmarkHinted(b *testing.B) {
	bySize(b, []int{1000, 60_000}, func(b *testing.B, hosts int) {
		server, volumes := cloudOf(b, hosts)
		server.Start(b)
		ask := func(volume string) {
			const body = `{` + small + `, "dry_run": true, "scheduler_hints": {"same_host_volume_id": %q}}`
			server.Client().Must(b, http.MethodPost, "/v1/schedule", fmt.Sprintf(body, volume), nil)
		}
		for _, volume := range volumes {
			ask(volume)
		}
		for n := 0; b.Loop(); n++ {
			ask(volumes[n%len(volumes)])
		}
	})
}

// BenchmarkClaims has 64 callers make claims, each on disk before it is answered.
func BenchmarkClaims(b *testing.B) {
	const callers, each = 64, 500
	server, _ := cloudOf(b, 1000)
	server.Start(b)
	for b.Loop() {
		require.NoError(b, berthtest.Parallel(callers, callers, func(int) error { return claim(server.Addr, each) }))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N*callers*each)/b.Elapsed().Seconds(), "claims/s")
}

// claim is one caller. It shares the server's cores, so it does without net/http's client.
func claim(addr string, times int) error {
	const body = `{"flavor": {"vcpus": 1, "memory_mb": 512, "root_gb": 1}}`
	request := scheduleRequest(addr, body)
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	answers := bufio.NewReader(conn)
	for range times {
		if _, err := conn.Write(request); err != nil {
			return err
		}
		answer, err := http.ReadResponse(answers, nil)
		if err != nil {
			return err
		}
		if err := answer.Body.Close(); err != nil || answer.StatusCode != http.StatusOK { // Close reads to the end.
			return errors.Join(err, errors.New(answer.Status))
		}
	}
	return nil
}

// BenchmarkStart times a process from its launch until it is ready.
func BenchmarkStart(b *testing.B) {
	bySize(b, []int{6000, 60_000}, func(b *testing.B, hosts int) {
		server, _ := cloudOf(b, hosts)
		berthtest.Binary(b)
		var took time.Duration
		var peak float64
		for b.Loop() {
			began := time.Now()
			server.Launch(b)
			for server.Client().Try(http.MethodGet, "/readyz", nil, nil) != nil {
				require.True(b, server.Running())
				time.Sleep(5 * time.Millisecond)
			}
			took += time.Since(began)
			peak = max(peak, peakMiB(b, server.PID()))
			server.Stop(b)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(took.Seconds()/float64(b.N), "s-to-ready")
		b.ReportMetric(peak, "peak-MiB")
	})
}

func peakMiB(b *testing.B, pid int) float64 { return memoryMiB(b, pid, "VmHWM") }

func memoryMiB(b *testing.B, pid int, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	require.NoError(b, err, "memory is read from Linux's /proc")
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	require.NoError(b, err)
	return kib / 1024
}
