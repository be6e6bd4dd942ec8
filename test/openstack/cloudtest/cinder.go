package cloudtest

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/berth/berth/test/berthtest"
)

// JoinCinder restarts cinder-scheduler with the plug-in and these settings, which begin in [berth].
// Berth need not run yet. The caller takes the plug-in out again, with the verb `cinder-shim off`.
func (b *Berth) JoinCinder(t testing.TB, settings string) {
	t.Helper()
	Control(t, "cinder-shim", WriteConf(t, fmt.Sprintf("[berth]\nurl = %s\n%s\n", b.URL(), settings)))
}

// Pool is what a pool last reported to cinder-scheduler.
type Pool struct {
	Name         string
	Capabilities struct {
		BackendName string `json:"volume_backend_name"`
		TotalGB     int    `json:"total_capacity_gb"`
		FreeGB      int    `json:"free_capacity_gb"`
	}
}

// AwaitPool returns a host's pool once done accepts it.
func (e *Env) AwaitPool(t testing.TB, host Host, done func(Pool) bool) (pool Pool) {
	t.Helper()
	berthtest.Eventually(t, "the pool reports as expected", func() error {
		pools := list[Pool](t, e.Admin.Cinder, "/scheduler-stats/get_pools?detail=True", "pools")
		at := slices.IndexFunc(pools, func(p Pool) bool { return p.Name == host.Pool && done(p) })
		if at < 0 {
			return fmt.Errorf("the pools are %+v", pools)
		}
		pool = pools[at]
		return nil
	})
	return pool
}

// NewVolumeType creates a public volume type, and returns its name. Its volumes must be gone when the test ends.
func (e *Env) NewVolumeType(t testing.TB, name string, specs Object) string {
	t.Helper()
	var answer struct {
		Type named `json:"volume_type"`
	}
	e.Admin.Cinder.Must(t, http.MethodPost, "/types", Object{"volume_type": Object{"name": e.Name(name), "extra_specs": specs}}, &answer)
	t.Cleanup(func() { e.Admin.Cinder.Must(t, http.MethodDelete, "/types/"+answer.Type.ID, nil, nil) })
	return answer.Type.Name
}
