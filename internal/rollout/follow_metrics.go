package rollout

import "github.com/prometheus/client_golang/prometheus"

var (
	straysMetric = prometheus.NewDesc("berth_locality_volumes_away",
		"Attached volumes that are away from their servers, by what locality.on_attach does about them.",
		[]string{"status"}, nil)
	movingMetric = prometheus.NewDesc("berth_locality_moving_gigabytes",
		"Size of the volumes that are following their servers now.", nil, nil)
	followsMetric = prometheus.NewDesc("berth_locality_moves_total",
		"Moves of volumes to their servers that have ended.", []string{"outcome"}, nil)
)

var outcomeOf = map[Step]string{StepSucceeded: "moved", StepFailed: "failed", StepCancelled: "cancelled"}

// followFigures is a copy of what the journal's lock guards.
type followFigures struct {
	ended    map[Step]int
	movingGB float64
}

func (f followFigures) collect(e *Engine, out chan<- prometheus.Metric) {
	out <- prometheus.MustNewConstMetric(movingMetric, prometheus.GaugeValue, f.movingGB)
	for step, outcome := range outcomeOf {
		out <- prometheus.MustNewConstMetric(followsMetric, prometheus.CounterValue, float64(f.ended[step]), outcome)
	}
	strays := map[string]float64{}
	for _, verdict := range e.verdicts() {
		strays[verdict.Status]++
	}
	for _, status := range allStatuses {
		out <- prometheus.MustNewConstMetric(straysMetric, prometheus.GaugeValue, strays[status], status)
	}
}
