//go:build openstack

package storage

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/report/doctor"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestDoctor(t *testing.T) {
	env := cloudtest.New(t)
	first, second := env.Hosts[0], env.Hosts[1]
	env.NewVolume(t, env.Member, first)

	t.Run("a cloud that is set up passes every check", func(t *testing.T) {
		var report doctor.Report
		config := filepath.Join(t.TempDir(), "berth.yaml")
		berthtest.Config{"access.admin": []string{"admin"}, "allow_resize_to_same_host": true}.Write(t, config)
		require.NoError(t, json.Unmarshal(run(t, 0, "doctor", "--os-cloud", cloudtest.ServiceCloud(), "--member-cloud", env.Member.Cloud,
			"--cinder-conf", filepath.Join(berthtest.Root(t), "etc", "cinder", "berth.conf"), "--config", config, "-o", "json"), &report))
		assert.Len(t, report.Checks, 12)
		for _, check := range report.Checks {
			want := doctor.OK
			if check.Name == "shim" { // Package shim has one to check.
				want = doctor.Untested
			}
			assert.Equal(t, want, check.Status, "%+v", check)
		}
		assert.Contains(t, report.Pools, doctor.Pool{Name: first.Pool, Reach: "local", Host: first.Name})
	})
	t.Run("a pool that leads nowhere gets a host_map line", func(t *testing.T) {
		config := filepath.Join(t.TempDir(), "berth.yaml")
		berthtest.Config{"volume_affinity.host_map": object{first.Name: "retired"}, "volume_affinity.shared_backends": []string{second.Pool}}.Write(t, config)
		out := string(run(t, 0, "doctor", "--os-cloud", cloudtest.ServiceCloud(), "--config", config))
		assert.Regexp(t, first.Pool+" +unmapped", out)
		assert.Regexp(t, second.Pool+" +shared", out)
		assert.Contains(t, out, `"`+first.Name+`": "`+first.Name+`"`)
	})
	t.Run("an account without a project fails", func(t *testing.T) {
		user := env.NewUser(t, "system", env.Admin, "reader")
		t.Setenv("BERTH_TEST_CLOUDS_YAML", env.SystemScoped(t, user, "admin", "service"))
		assert.Regexp(t, `credentials +failed +.*not scoped to a project`, string(run(t, 1, "doctor", "--os-cloud", user.Cloud)))
	})
	t.Run("an account without the roles fails", func(t *testing.T) {
		out := string(run(t, 1, "doctor", "--os-cloud", env.Member.Cloud))
		assert.Regexp(t, `credentials +failed +give .* the roles \["admin" "service"\]`, out)
		assert.Regexp(t, `Nova policy: host +failed`, out)
	})
}
