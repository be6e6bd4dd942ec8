package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth/berth/internal/store"
)

// EtcdSpace adds gauges of etcd's quota. What is not known is absent: all of them, while read returns nil.
func (m *Metrics) EtcdSpace(read func() *store.Space) {
	m.Registry.MustRegister(prometheus.CollectorFunc(func(to chan<- prometheus.Metric) {
		gauge := func(name, help string, value int64) {
			desc := prometheus.NewDesc(name, help, nil, nil)
			to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value))
		}
		space, full := read(), int64(0)
		if space == nil {
			return
		}
		if space.Full {
			full = 1
		}
		gauge("berth_etcd_full", "1 while etcd refuses writes because its quota is full.", full)
		if space.Bytes > 0 {
			gauge("berth_etcd_size_bytes", "Size of the file of etcd's fullest member.", space.Bytes)
			gauge("berth_etcd_in_use_bytes", "The part of that file that defragmenting would keep.", space.InUse)
			gauge("berth_etcd_quota_bytes", "That member's quota; 2 GiB if it does not tell.", space.Quota)
		}
	}))
}
