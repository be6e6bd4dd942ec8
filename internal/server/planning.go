package server

import (
	"context"

	"github.com/berth/berth/api"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/planning"
)

// addPlanning serves capacity and headroom. It goes after addRollouts, whose driver lists the servers.
func addPlanning(s *service) error {
	s.planner = &planning.Planner{Scheduler: s.scheduler, File: s.inventory}
	if s.openstack != nil {
		s.planner.Flavors, s.planner.Volumes = s.openstack.Flavors, s.openstack.Volumes
	}
	if s.kubernetes != nil {
		s.planner.Volumes, s.planner.NodeLabels = s.clusterVolumes, append([]string{}, s.config.Source.TopologyLabels...)
	} else {
		s.planner.Cloud, s.rollouts.CheckOutages = s.rollouts.Cloud, s.planner.CheckOutages
	}
	api.Planning{Planner: s.planner, Catalog: s.catalog}.Mount(s.routes)
	if s.config.Planning.GaugeInterval == 0 {
		return nil
	}
	gauges := planning.NewGauges(s.planner, s.config.Planning.GaugeInterval, s.log)
	s.background("planning gauges", gauges.Run)
	return s.metrics.Registry.Register(gauges)
}

// clusterVolumes lists Longhorn's volumes, and then those of each running pod.
func (s *service) clusterVolumes(context.Context) ([]hoststate.Volume, error) {
	volumes := s.kubernetes.LonghornVolumes()
	for _, pod := range s.kubernetes.Placed() {
		used, _ := s.kubernetes.StorageOf(&pod.Pod)
		for i := range used {
			v := used[i].Volume
			v.AttachedTo = []string{pod.Namespace + "/" + pod.Name}
			volumes = append(volumes, v)
		}
	}
	return volumes, nil
}
