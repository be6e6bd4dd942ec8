package rebalance

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

func (p *Planner) SetSearchTime(limit time.Duration) { p.searchTime = limit }

func (p *Planner) Plans() *prometheus.CounterVec { return p.plans }
