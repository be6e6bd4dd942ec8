package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/support/certs"
)

// openStore keeps the demo in memory, unless it is given a place.
func (s *service) openStore() (store.Store, error) {
	cfg := s.config
	if inMemory(cfg) {
		s.log.Info("claims are kept in memory, and end with the process")
		return store.NewMemory(), nil
	}
	s.log.Info("opening the store", "at", storePlace(cfg))
	opened, err := OpenDurable(context.Background(), cfg, true, s.log)
	if err != nil {
		return nil, err
	}
	if err := store.CheckFinished(context.Background(), opened); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return opened, nil
}

func inMemory(cfg *config.Config) bool {
	return kindOf(cfg) == fromDemo && !cfg.IsSet("store.data_dir") && len(cfg.Store.EtcdEndpoints) == 0
}

func storePlace(cfg *config.Config) string {
	return cmp.Or(strings.Join(cfg.Store.EtcdEndpoints, ","), cfg.Store.DataDir)
}

// OpenDurable opens etcd or the data directory. If there is no store yet, it makes one only with create.
func OpenDurable(ctx context.Context, cfg *config.Config, create bool, log *slog.Logger) (store.Store, error) {
	settings := cfg.Store
	if len(settings.EtcdEndpoints) == 0 {
		if settings.DataDir == "" {
			return nil, BadInput(errors.New("this user has no home directory; give --data-dir"))
		}
		if !create && !store.HasBolt(settings.DataDir) {
			return nil, BadInput(fmt.Errorf("there is no store in %s", settings.DataDir))
		}
		return store.OpenBolt(settings.DataDir)
	}
	secure, err := etcdTLS(settings)
	if err != nil {
		return nil, BadInput(err)
	}
	return store.OpenEtcd(ctx, store.EtcdOptions{
		Endpoints: settings.EtcdEndpoints, Prefix: settings.EtcdPrefix, TLS: secure,
		Username: settings.EtcdUsername, Password: settings.EtcdPassword,
		URL: advertisedURL(cfg.Server), LeaseTTL: settings.EtcdLeaseTTL, Logger: log, MustExist: !create,
	})
}

// etcdTLS returns nil if no file is named; an https endpoint then gets the system's roots.
func etcdTLS(settings config.Store) (*tls.Config, error) {
	if settings.EtcdCAFile == "" && settings.EtcdCertFile == "" {
		return nil, nil
	}
	for _, endpoint := range settings.EtcdEndpoints {
		if strings.HasPrefix(endpoint, "http://") {
			return nil, fmt.Errorf("store.etcd_endpoints: %s would not use the TLS files that are set; write https",
				endpoint)
		}
	}
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if settings.EtcdCAFile != "" {
		var err error
		if secure.RootCAs, err = certs.ReadPool(settings.EtcdCAFile); err != nil {
			return nil, fmt.Errorf("store.etcd_ca_file: %w", err)
		}
	}
	if settings.EtcdCertFile != "" {
		// Read for each connection, so that a renewed certificate needs no restart.
		secure.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(settings.EtcdCertFile, settings.EtcdKeyFile)
			return &pair, err
		}
		if _, err := secure.GetClientCertificate(nil); err != nil {
			return nil, fmt.Errorf("store.etcd_cert_file and etcd_key_file: %w", err)
		}
	}
	return secure, nil
}
