//go:build faults

// Package faults runs the berth binary through crashes, outages and overload.
package faults

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
)

type object = map[string]any

// size lets an environment variable make a test longer.
func size(t *testing.T, variable string, usual int) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(usual)))
	require.NoError(t, err, variable)
	return n
}

// inventory writes a cloud of hosts h0, h1 and so on, each with room for so many claims.
func inventory(t testing.TB, hosts, room int, more string) string {
	var text strings.Builder
	text.WriteString("hosts:\n")
	for i := range hosts {
		fmt.Fprintf(&text, "  - {name: h%d, vcpus: {total: %d}, memory_mb: {total: %d}, disk_gb: {total: 100}}\n", i, room, room*1024)
	}
	path := filepath.Join(t.TempDir(), "cloud.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text.String()+more), 0o600))
	return path
}

// claim asks for one unit of room for each id. more is pairs of a field and its value.
func claim(ids []string, more ...any) object {
	request := object{"flavor": object{"vcpus": 1, "memory_mb": 1024}, "instance_ids": ids, "num_instances": len(ids)}
	for i := 0; i < len(more); i += 2 {
		request[more[i].(string)] = more[i+1]
	}
	return request
}

func ids(prefix string, count int) (all []string) {
	for i := range count {
		all = append(all, fmt.Sprint(prefix, "-", i))
	}
	return all
}

// bulky are labels that make a claim take 4 KiB.
func bulky() object {
	labels := object{}
	for _, key := range ids("label", 16) {
		labels[key] = strings.Repeat("x", 255)
	}
	return labels
}

// schedule returns the status, and the host of each instance placed.
func schedule(client berthtest.Client, request object) (int, map[string]string, error) {
	response, err := client.Do(http.MethodPost, "/v1/schedule", request)
	if err != nil || response.Status != http.StatusOK {
		return response.Status, nil, err
	}
	var decision scheduler.Decision
	err = json.Unmarshal(response.Body, &decision)
	hosts := map[string]string{}
	for _, placement := range decision.Placements {
		hosts[placement.InstanceID] = placement.Host
	}
	return response.Status, hosts, err
}

// claims returns the host of every claim.
func claims(t testing.TB, client berthtest.Client) map[string]string {
	t.Helper()
	hosts := map[string]string{}
	for marker := ""; ; {
		var page struct {
			Claims     []scheduler.Claim `json:"claims"`
			NextMarker string            `json:"next_marker"`
		}
		client.Must(t, http.MethodGet, "/v1/claims?marker="+marker, nil, &page)
		for _, c := range page.Claims {
			hosts[c.InstanceID] = c.Host
		}
		if marker = page.NextMarker; marker == "" {
			return hosts
		}
	}
}

func awaitStatus(t testing.TB, client berthtest.Client, method, path string, body any, status int) {
	t.Helper()
	berthtest.Eventually(t, fmt.Sprint(path, " answers ", status), func() error {
		response, err := client.Do(method, path, body)
		if err == nil && response.Status != status {
			return fmt.Errorf("it answers %s", response)
		}
		return err
	})
}

func metric(t *testing.T, server *berthtest.Server, name string) float64 {
	t.Helper()
	page := server.Client().Call(t, http.MethodGet, "/metrics", nil).Expect(t, http.StatusOK)
	found := regexp.MustCompile(`(?m)^` + name + ` (.+)$`).FindSubmatch(page.Body)
	require.NotNil(t, found, name)
	value, err := strconv.ParseFloat(string(found[1]), 64)
	require.NoError(t, err)
	return value
}

func startReplicas(t testing.TB, cluster *etcdtest.Cluster, count int, inventory string) (replicas []*berthtest.Server) {
	for range count {
		replica := cluster.Replica(t, "--inventory", inventory)
		replica.Config["log.level"] = "warn"
		replica.Start(t)
		replicas = append(replicas, replica)
	}
	return replicas
}

// load runs callers until the function that it returns is called, which waits for them.
func load(t *testing.T, callers int, call func(ctx context.Context, caller int)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for caller := range callers {
		running.Go(func() { call(ctx, caller) })
	}
	t.Cleanup(running.Wait)
	return func() { cancel(); running.Wait() }
}
