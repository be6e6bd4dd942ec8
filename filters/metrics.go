package filters

import (
	"context"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
)

// newMetrics keeps the hosts that report every metric that MetricsWeigher reads.
func newMetrics(options Options) (Filter, error) {
	check := &metricsCheck{facts: facts{hoststate.FactMetrics}}
	for _, setting := range options.MetricsWeightSetting {
		name, _, _ := strings.Cut(setting, "=")
		check.names = append(check.names, strings.TrimSpace(name))
	}
	return func(context.Context, *hoststate.Request) (Check, error) {
		if check.names == nil {
			return nil, nil
		}
		return check, nil
	}, nil
}

type metricsCheck struct {
	facts
	names []string
}

func (c *metricsCheck) missing(h *hoststate.Host) int {
	return slices.IndexFunc(c.names, func(name string) bool {
		_, reported := h.Metrics[name]
		return !reported
	})
}

func (c *metricsCheck) Passes(h *hoststate.Host) bool { return c.missing(h) < 0 }

func (c *metricsCheck) Reason(h *hoststate.Host) string {
	return "does not report the metric " + c.names[c.missing(h)]
}
