package server

import (
	"context"
	"errors"
	"os"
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

// fixedAtStart lists the keys in those sections that need a restart all the same.
var fixedAtStart = []string{"scheduler.discover_hosts_in_cells_interval", "locality.scheduler_names"}

func (s *service) reloadOn(
	ctx context.Context, hangups <-chan os.Signal, load func() (*Settings, error), httpServer *listener,
) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-hangups:
		}
		if err := s.reload(load, httpServer); err != nil {
			s.metrics.Reload(err)
			s.log.Error("reload failed; the old configuration stays", "cause", err)
		}
	}
}

// reload applies all that it can change, or nothing.
func (s *service) reload(load func() (*Settings, error), httpServer *listener) error {
	next, err := load()
	if err != nil {
		return err
	}
	if s.config.NovaRPC.Mode == config.RPCServe && next.Config.NovaRPC.Mode != config.RPCServe {
		return errors.New("nova_rpc.mode has changed, which needs a restart") // The new chain may leave filters to Nova.
	}
	certificate, err := loadCertificate(next.Config)
	if err != nil {
		return err
	}
	steps := make([]func(), len(s.reloaders))
	for i, prepare := range s.reloaders {
		if steps[i], err = prepare(next); err != nil {
			return err
		}
	}
	if certificate != nil && httpServer.secure() {
		httpServer.setCertificate(certificate)
	}
	for _, apply := range steps {
		apply()
	}
	if keys := keysThatNeedRestart(s.config, next.Config); len(keys) > 0 {
		s.metrics.ReloadNeedsRestart()
		s.log.Warn("some changes need a restart", "keys", strings.Join(keys, ","))
	} else {
		s.metrics.Reload(nil)
	}
	logSettings(s.log, "configuration reloaded", next)
	return nil
}

// keysThatNeedRestart names the changes since start-up that a reload does not apply.
func keysThatNeedRestart(first, next *config.Config) []string {
	return slices.DeleteFunc(first.ChangedKeys(next), func(key string) (applied bool) {
		switch key {
		case "server.tls_cert_file", "server.tls_key_file": // TLS cannot be turned on or off.
			return first.Server.TLSCertFile != "" && next.Server.TLSCertFile != ""
		case "filter_scheduler.image_props_weight_multiplier": // At 0, OpenStack's images are not read.
			return !IsOpenStack(first) || first.FilterScheduler.ImagePropsWeightMultiplier != 0
		}
		section, _, _ := strings.Cut(key, ".")
		return !slices.Contains(fixedAtStart, key) &&
			(slices.Contains(reloadable, section) || slices.Contains(reloadable, key))
	})
}
