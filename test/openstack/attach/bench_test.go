//go:build openstack

package attach_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/attach"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func burstSize(b *testing.B) int {
	size, err := strconv.Atoi(cloudtest.Setting("BURST", "64"))
	require.NoError(b, err)
	require.Positive(b, size)
	return size
}

// burst starts an operation for every volume at once, and reports the times that
// the callers saw. Of 64, the 99th percentile is the slowest.
func burst(b *testing.B, name string, volumes []string, operate func(volume string) error) (p99 float64) {
	took := make([]float64, len(volumes))
	require.NoError(b, berthtest.Parallel(len(volumes), len(volumes), func(i int) error {
		start := time.Now()
		err := operate(volumes[i])
		took[i] = time.Since(start).Seconds()
		return err
	}))
	slices.Sort(took)
	p99 = took[len(took)*99/100]
	fmt.Printf("%-18s p50 %6.2f s   p99 %6.2f s\n", name, took[len(took)/2], p99)
	return p99
}

// BenchmarkNode compares merging on and off, with a hook that takes 1 s a call.
func BenchmarkNode(b *testing.B) {
	env, node := cloudtest.New(b), newNode(b)
	volumes := nodeVolumes(b, env, burstSize(b))
	node.during = func(context.Context) { time.Sleep(time.Second) }
	unmerged := map[string]float64{}
	for _, merge := range []bool{false, true} {
		b.Run(fmt.Sprint("merge=", merge), func(b *testing.B) {
			v1 := env.StartBerth(b, berthtest.Config{"attach.hook": node.url, "attach.merge": merge, "source.refresh_interval": "5s"}).V1(env.Admin)
			for b.Loop() {
				for _, action := range []string{"attach", "detach"} {
					p99 := burst(b, action, volumes, func(volume string) error { return operate(v1, action, volume) })
					if !merge {
						unmerged[action] = p99
					} else if unmerged[action] > 0 {
						b.ReportMetric(100*(1-p99/unmerged[action]), "%-cut-in-"+action+"-p99")
					}
				}
			}
		})
	}
}

func operate(v1 berthtest.Client, action, volume string) error {
	var operation attach.Operation
	err := v1.Try(http.MethodPost, operations+"?wait=50s", nodeRequest(action, volume), &operation)
	for err == nil && !operation.Finished() {
		err = v1.Try(http.MethodGet, operations+"/"+operation.ID+"?wait=50s", nil, &operation)
	}
	if operation.Error != nil {
		return operation.Error
	}
	return err
}

// BenchmarkServer compares a burst sent to Nova with one sent through Berth. Nova
// answers before the work is done, so it also times the whole burst.
func BenchmarkServer(b *testing.B) {
	env := cloudtest.New(b)
	volumes, path := newVolumes(b, env, burstSize(b)), attachmentsPath(newServer(b, env))
	berth := env.StartBerth(b, berthtest.Config{"server.request_timeout": "10m", "source.refresh_interval": "5s"})
	for b.Loop() {
		for _, way := range []struct {
			name string
			nova berthtest.Client
		}{{"nova", env.Member.Nova}, {"berth", berth.Nova(env.Member)}} {
			for _, action := range []string{"attach", "detach"} {
				start, refused := time.Now(), new(atomic.Int32)
				p99 := burst(b, action+" "+way.name, volumes, func(volume string) error {
					return insist(way.nova, action, path, volume, refused)
				})
				awaitVolumes(b, env, map[string]string{"attach": "in-use", "detach": "available"}[action], volumes...)
				b.ReportMetric(p99, "s-p99-"+action+"-"+way.name)
				b.ReportMetric(time.Since(start).Seconds(), "s-all-"+action+"-"+way.name)
				b.ReportMetric(float64(refused.Load()), "5xx-"+action+"-"+way.name)
			}
		}
	}
}

// insist repeats a request that Nova drops under the load, as a client would.
func insist(nova berthtest.Client, action, path, volume string, refused *atomic.Int32) error {
	method, body := http.MethodPost, any(attachBody(volume))
	if action == "detach" {
		method, path, body = http.MethodDelete, path+"/"+volume, nil
	}
	for attempt := 1; ; attempt++ {
		answer, err := nova.Do(method, path, body)
		if err != nil || answer.Status/100 == 2 {
			return err
		}
		if refused.Add(1); answer.Status < http.StatusInternalServerError || attempt == 3 {
			return fmt.Errorf("%s %s: %s", method, path, answer)
		}
	}
}
