package weighers

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/berth/berth/hoststate"
)

const metricsMultiplier = "metrics_weight_multiplier"

// newMetrics scores a host by a weighted sum of the metrics that it reports.
func newMetrics(options Options) (Weigher, error) {
	ratios, err := parseRatios(options.MetricsWeightSetting)
	return func(context.Context, *hoststate.Request) (Scorer, error) {
		if ratios == nil {
			return nil, nil
		}
		return &metricsScorer{options: &options, ratios: ratios}, nil
	}, err
}

type metricsScorer struct {
	options *Options
	ratios  []ratio
	err     error
}

func (*metricsScorer) Needs() hoststate.Fact { return hoststate.FactMetrics }
func (m *metricsScorer) Err() error          { return m.err }

func (m *metricsScorer) Score(h *hoststate.Host) float64 {
	var sum float64
	for _, r := range m.ratios {
		value, reported := h.Metrics[r.name]
		switch {
		case reported:
			sum += float64(value * r.factor)
		case m.options.MetricsRequired:
			if m.err == nil {
				m.err = fmt.Errorf(
					"%s does not report the metric %s; enable MetricsFilter, or turn metrics.required off", h.Name, r.name)
			}
		case r.factor != 0 && m.multiplierOf(h) != 0:
			return m.options.MetricsWeightOfUnavailable
		}
	}
	return sum
}

func (m *metricsScorer) multiplierOf(h *hoststate.Host) float64 {
	if multiplier, set := h.Override(metricsMultiplier); set {
		return multiplier
	}
	return m.options.Multipliers[metricsMultiplier]
}

// ratio is one name=number item of a weight setting.
type ratio struct {
	name   string
	factor float64
}

func parseRatios(settings []string) (ratios []ratio, err error) {
	for _, setting := range settings {
		name, number, _ := strings.Cut(setting, "=")
		factor, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil {
			return nil, fmt.Errorf("%q is not name=number", setting)
		}
		ratios = append(ratios, ratio{strings.TrimSpace(name), factor})
	}
	return ratios, nil
}
