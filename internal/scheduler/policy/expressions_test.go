package policy

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
)

func TestExpressionsJoinTheChain(t *testing.T) {
	chain, warnings := build(t, `required_filters =
enabled_filters = Listed,ComputeFilter
weight_classes = RAMWeigher
short_name_weight_multiplier = -3
[expression_filters]
Avoid = !(host.name in request.hints[?"avoid"].orValue([]))
Listed = true
[expression_weighers]
ShortNameWeigher = has(request.hints.any) ? 0 : -size(host.name)`)
	assert.Empty(t, warnings)
	assert.Equal(t, []string{"Listed", "ComputeFilter", "Avoid"}, filterNames(chain))
	assert.Equal(t, map[string]float64{"RAMWeigher": 1, "ShortNameWeigher": -3}, multipliers(chain))

	var req scheduler.Request
	assert.Equal(t, "small", decide(t, chain, req).Placements[0].Host)
	req.Hints = hoststate.Hints{"avoid": {"small"}, "any": {"yes"}}
	decision := decide(t, chain, req)
	assert.Equal(t, "big", decision.Placements[0].Host)
	assert.Empty(t, decision.Warnings)
}

func TestBadExpressions(t *testing.T) {
	for conf, want := range map[string]string{
		"[expression_filters]\nBig = host.total_vcpus":                              "nova.conf:3: expression_filters.Big: the result must be of type bool, not int",
		"[expression_weighers]\nBig = host.name + 1":                                "nova.conf:3: expression_weighers.Big: at 1:11: found no matching overload",
		"[expression_filters]\nRamFilter = true":                                    "nova.conf:3: expression_filters.RamFilter: two plugins are named RamFilter",
		"[expression_weighers]\nCalm = -host.num_io_ops\n[source]\nos_cloud = prod": "it reads host.num_io_ops, which the cloud does not expose",
	} {
		_, _, err := Build(load(t, conf), nil, nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestTheManualsExpressionsWork(t *testing.T) {
	page, err := os.ReadFile("../../../docs/plugins.md")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "berth.yaml")
	require.NoError(t, os.WriteFile(path, regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1], 0o600))
	cfg, _, err := config.Load([]string{path}, nil)
	require.NoError(t, err)
	chain, warnings, err := Build(cfg, nil, nil)
	require.NoError(t, err)
	assert.Empty(t, warnings)
	assert.Equal(t, "small", decide(t, chain, scheduler.Request{}).Placements[0].Host)
}
