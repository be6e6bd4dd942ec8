package server

import (
	"errors"
	"os"

	"github.com/berth/berth/etc"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/config"
)

// source is where hosts, and the things that a request names, come from.
type source interface {
	hoststate.Source
	hoststate.Catalog
}

type sourceKind string

const (
	fromDemo       sourceKind = "demo"
	fromInventory  sourceKind = "inventory"
	fromOpenStack  sourceKind = "openstack"
	fromKubernetes sourceKind = "kubernetes"
)

// kindOf returns the source that the settings choose. The OS_* variables count only if no setting names one.
func kindOf(cfg *config.Config) sourceKind {
	switch {
	case cfg.Source.Inventory != "":
		return fromInventory
	case cfg.Source.Kubeconfig != "":
		return fromKubernetes
	case cfg.Source.OSCloud != "" || OpenStackInEnvironment():
		return fromOpenStack
	}
	return fromDemo
}

// IsOpenStack reports whether the source is a live OpenStack.
func IsOpenStack(cfg *config.Config) bool { return kindOf(cfg) == fromOpenStack }

// OpenStackInEnvironment reports whether OpenStack's own variables name a cloud.
func OpenStackInEnvironment() bool {
	return os.Getenv("OS_CLOUD") != "" || os.Getenv("OS_AUTH_URL") != ""
}

func (s *service) openSource() (_ source, err error) {
	switch kindOf(s.config) {
	case fromOpenStack:
		return s.openOpenStack()
	case fromKubernetes:
		return s.openKubernetes()
	}
	s.inventory, err = loadInventory(s.config)
	return s.inventory, err
}

// OfflineInventory is loadInventory for a command that calls no cloud.
func OfflineInventory(cfg *config.Config) (*inventory.Inventory, error) {
	if cfg.Source.OSCloud != "" || cfg.Source.Kubeconfig != "" {
		return nil,
			BadInput(errors.New("the configuration names a live source, and this command works offline: give --inventory"))
	}
	return loadInventory(cfg)
}

// loadInventory reads the configured file, or else the demo cloud.
func loadInventory(cfg *config.Config) (*inventory.Inventory, error) {
	if cfg.Source.Inventory == "" {
		return inventory.Parse("the demo cloud", etc.DemoCloud)
	}
	loaded, err := inventory.Load(cfg.Source.Inventory)
	return loaded, BadInput(err)
}
