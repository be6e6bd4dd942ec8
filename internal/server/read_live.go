package server

import (
	"context"
	"errors"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/config"
)

// ReadLive reads the configured OpenStack or Kubernetes once.
func ReadLive(ctx context.Context, cfg *config.Config, log *slog.Logger) (*inventory.Contents, error) {
	s := newService(cfg, log)
	defer s.close()
	switch kindOf(cfg) {
	case fromOpenStack:
		return s.readOpenStack(ctx)
	case fromKubernetes:
		return s.readKubernetes(ctx)
	}
	return nil, BadInput(errors.New("there is no live cloud to read: give --os-cloud or --kubeconfig"))
}

func (s *service) readOpenStack(ctx context.Context) (*inventory.Contents, error) {
	if _, err := s.openOpenStack(); err != nil {
		return nil, err
	}
	var c inventory.Contents
	whole := ctx
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) { c.Volumes, err = s.openstack.Volumes(ctx); return err })
	reads.Go(func() (err error) { c.VolumeTypes, err = s.openstack.VolumeTypes(ctx); return err })
	reads.Go(func() (err error) { c.Flavors, err = s.openstack.Flavors(ctx); return err })
	reads.Go(func() (err error) { c.Images, err = s.openstack.Images(ctx); return err })
	reads.Go(func() error {
		standard, err := s.openstack.VolumeType(ctx, "")
		if standard != nil {
			c.DefaultVolumeType = standard.Name
		}
		return err
	})
	reads.Go(func() error {
		cloud, err := s.openstack.Read(ctx)
		if err == nil {
			c.Cloud = *cloud
		}
		return err
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return &c, readServers(whole, s.openstack, &c, s.log)
}

func (s *service) readKubernetes(ctx context.Context) (*inventory.Contents, error) {
	if _, err := s.openKubernetes(); err != nil {
		return nil, err
	}
	cloud, err := s.kubernetes.Read(ctx)
	if err != nil {
		return nil, err
	}
	c := &inventory.Contents{Cloud: *cloud}
	c.Volumes, c.VolumeTypes = s.kubernetes.Storage(ctx)
	return c, nil
}
