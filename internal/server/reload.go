package server

import (
	"context"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config"
)

// reloadable lists the sections and keys that take effect on SIGHUP.
var reloadable = []string{
	"scheduler", "filter_scheduler", "metrics", "cinder", "pci", "compute", "workarounds", "locality",
	"expression_filters", "expression_weighers", "plugin_options",
	"volume_affinity.early_exit", "volume_affinity.host_map", "volume_affinity.shared_backends",
	"rollout.hook", "rollout.join_hook", "rollout.hook_timeout", "planning.failure_domain", "log.level",
}

func (s *service) reloadOn(
	ctx context.Context, hangups <-chan os.Signal, load func() (*Settings, error), front *listener,
) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-hangups:
		}
		if err := s.reload(load, front); err != nil {
			s.metrics.Reload(err)
			s.log.Error("reload failed; the old configuration stays", "cause", err)
		}
	}
}

// reload applies all that it can change, or nothing.
func (s *service) reload(load func() (*Settings, error), front *listener) error {
	next, err := load()
	if err != nil {
		return err
	}
	if s.config.NovaRPC.Mode == config.RPCServe && next.Config.NovaRPC.Mode != config.RPCServe {
		return errors.New("nova_rpc.mode has changed, which needs a restart") // The new chain may leave filters to Nova.
	}
	if s.kubernetes != nil && s.config.Extender.ClientCAFile != "" {
		if _, err := loadClients(s.config); err != nil {
			return err
		}
	}
	certificate, err := loadCertificate(next.Config)
	if err != nil {
		return err
	}
	if _, err := rolloutHooks(next.Config.Rollout); err != nil {
		return err
	}
	applied := reloadable
	if certificate != nil && front.secure() {
		front.certificate.Store(certificate)
		applied = append(slices.Clone(applied), "server.tls_cert_file", "server.tls_key_file")
	}
	for _, apply := range s.reloaders {
		apply(next)
	}
	if keys := changedKeys(s.config, next.Config, applied); len(keys) > 0 {
		s.metrics.ReloadNeedsRestart()
		s.log.Warn("some changes need a restart", "keys", strings.Join(keys, ","))
	} else {
		s.metrics.Reload(nil)
	}
	logSettings(s.log, "configuration reloaded", next)
	return nil
}

// changedKeys names the settings that differ, but for those in or under except.
func changedKeys(old, next *config.Config, except []string) (keys []string) {
	var compare func(prefix string, a, b reflect.Value)
	compare = func(prefix string, a, b reflect.Value) {
		for i := range a.NumField() {
			name := a.Type().Field(i).Tag.Get("key")
			switch key := prefix + name; {
			case name == "" || slices.Contains(except, key):
			case a.Field(i).Kind() == reflect.Struct:
				compare(key+".", a.Field(i), b.Field(i))
			case !reflect.DeepEqual(a.Field(i).Interface(), b.Field(i).Interface()):
				keys = append(keys, key)
			}
		}
	}
	compare("", reflect.ValueOf(*old), reflect.ValueOf(*next))
	return keys
}
