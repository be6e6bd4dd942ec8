//go:build etcd

package bench

import (
	"strings"
	"testing"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
)

// BenchmarkEtcdDecisionLog is BenchmarkDecisionLog with three etcd members for each server, all on this machine.
func BenchmarkEtcdDecisionLog(b *testing.B) {
	compareDecisionLog(b, func(server *berthtest.Server) (pids []int) {
		cluster := etcdtest.Start(b, 3)
		server.Args, server.DataDir = append(server.Args, "--etcd", strings.Join(cluster.Endpoints(), ",")), ""
		server.Config["decisions.etcd_mb_per_hour"] = 1024 // A long run would use up the default.
		for _, member := range cluster.Members {
			pids = append(pids, member.PID())
		}
		return pids
	})
}
