package doctor

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/report/doctor/probepod"
)

func TestLonghornVersions(t *testing.T) {
	for version, want := range map[string]Status{
		"v1.4.0": OK, "v1.9.2": OK, "v1.13.7-rc1": OK, "v1.3.3": Warning, "v1.14.0": Warning, "v2.0.0": Warning,
		"master-head": Warning, "": Warning,
	} {
		var r Report
		r.checkLonghornVersion(version)
		assert.Equal(t, want, r.Checks[0].Status, version)
	}
}

func TestAClassIsFollowedByItsAnnotationThenItsParameterThenTheSetting(t *testing.T) {
	for _, c := range []struct {
		annotation, parameter, setting string
		want                           Status
	}{
		{"", "", "", Warning}, {"", "", "best-effort", OK}, {"", "disabled", "best-effort", Warning},
		{"strict-local", "disabled", "", OK}, {"disabled", "best-effort", "", Warning}, {"local", "", "", Failed},
	} {
		class := storageClass{Provisioner: longhornDriver, Parameters: map[string]string{"dataLocality": c.parameter}}
		class.Metadata.Annotations = map[string]string{"berth/data-locality": c.annotation}
		var r Report
		r.checkClasses([]storageClass{class, {Provisioner: "another"}}, c.setting)
		assert.Equal(t, c.want, r.Checks[0].Status, "%+v", c)
	}
}

func TestAProbeThatNoSchedulerLooksAtFails(t *testing.T) {
	var r Report
	r.judgeProbe("s", &pod{}, 0)
	assert.False(t, r.Healthy())
}

func TestOnlyBerthsReasonShowsThatItIsCalled(t *testing.T) {
	const preemption = " preemption: 0/150 nodes are available: 150 Preemption is not helpful for scheduling."
	for message, want := range map[string]Status{
		"0/3 nodes are available: 3 " + probepod.Reason + ".":                                   OK,
		"0/150 nodes are available: 148 " + probepod.Reason + ", 2 Too many pods." + preemption: OK,
		"0/150 nodes are available: 100 " + probepod.Reason + "." + preemption:                  Warning,
		"0/3 nodes are available: 3 Too many pods.":                                             Untested,
		"no nodes available to schedule pods":                                                   Untested,
	} {
		var seen pod
		seen.Status.Conditions = []podCondition{{"PodScheduled", "Unschedulable", message}}
		var r Report
		r.judgeProbe("s", &seen, 0)
		require.Len(t, r.Checks, 1)
		assert.Equal(t, want, r.Checks[0].Status, message)
	}
}
