package app

import (
	"errors"

	"github.com/berth/berth/internal/store"
)

// openStore keeps the demo in memory, unless it is given a place.
func (s *service) openStore() (store.Store, error) {
	switch cfg := s.config; {
	case len(cfg.Store.EtcdEndpoints) > 0:
		return nil, badInput(errors.New("store.etcd_endpoints: this release has no etcd store"))
	case kindOf(cfg) == fromDemo && !cfg.IsSet("store.data_dir"):
		s.log.Info("claims are kept in memory, and end with the process")
		return store.NewMemory(), nil
	case cfg.Store.DataDir == "":
		return nil, badInput(errors.New("this user has no home directory; give --data-dir"))
	default:
		s.log.Info("opening the store", "data_dir", cfg.Store.DataDir)
		return store.OpenBolt(cfg.Store.DataDir)
	}
}
