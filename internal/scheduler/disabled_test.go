package scheduler_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/config"
)

func TestADisabledHostTakesNoServerWithoutComputeFilter(t *testing.T) {
	noFilters := func(cfg *config.Config) { cfg.FilterScheduler.EnabledFilters = nil }
	for state, want := range map[string]string{
		"enabled: false": "b", "traits: [COMPUTE_STATUS_DISABLED]": "b", "up: false": "a",
	} {
		cloud := strings.Replace(hosts(4000, 1000), "name: a,", "name: a, "+state+",", 1)
		assert.Equal(t, want, start(t, cloud, setup{config: noFilters}).place(ask(1)).Host, state)
	}
}
