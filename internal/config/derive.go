package config

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// derive fills in the values that depend on other keys, and checks keys against each other.
func (c *Config) derive() error {
	c.RAMAllocationRatio = cmp.Or(c.RAMAllocationRatio, c.InitialRAMAllocationRatio, 1)
	c.CPUAllocationRatio = cmp.Or(c.CPUAllocationRatio, c.InitialCPUAllocationRatio, 4)
	c.DiskAllocationRatio = cmp.Or(c.DiskAllocationRatio, c.InitialDiskAllocationRatio, 1)
	c.gatherMultipliers()
	if c.ServiceDownTime <= c.ReportInterval { // Nova corrects it in the same way.
		c.ServiceDownTime = (c.ReportInterval * 5 / 2).Truncate(time.Second)
	}
	err := errors.Join(
		c.keepOneOf("source.inventory", "source.os_cloud", "source.kubeconfig"),
		c.keepOneOf("store.data_dir", "store.etcd_endpoints"),
		c.needBoth("server.tls_cert_file", "server.tls_key_file"),
		c.needBoth("server.tls_key_file", "server.tls_cert_file"),
		c.needBoth("store.etcd_cert_file", "store.etcd_key_file"),
		c.needBoth("store.etcd_key_file", "store.etcd_cert_file"),
		c.needBoth("store.etcd_username", "store.etcd_password"),
		c.needBoth("store.etcd_password", "store.etcd_username"),
		c.needBoth("extender.client_ca_file", "server.tls_cert_file"),
		c.needBoth("extender.client_names", "extender.client_ca_file"),
		c.checkMaxAge(),
	)
	c.Store.DataDir = cmp.Or(c.Store.DataDir, defaultDataDir())
	return err
}

func (c *Config) gatherMultipliers() {
	all := maps.Clone(c.FilterScheduler.PluginMultipliers)
	all[metricsMultiplier] = c.Metrics.WeightMultiplier
	for _, o := range schema().options {
		if o.section == multiplierSection && strings.HasSuffix(o.name, multiplierSuffix) {
			all[o.name] = o.field(c).Float()
		}
	}
	c.FilterScheduler.WeightMultipliers = all
}

// filled reports whether a string or list is not empty.
func (c *Config) filled(key string) bool { return schema().byKey[key].field(c).Len() > 0 }

// keepOneOf chooses among alternatives: the one from the highest layer clears the
// others, so that --inventory overrides a file's os_cloud. A tie is an error.
func (c *Config) keepOneOf(keys ...string) error {
	keys = slices.DeleteFunc(keys, func(key string) bool { return !c.filled(key) })
	if len(keys) < 2 {
		return nil
	}
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(c.origins[b].rank, c.origins[a].rank) })
	if first, second := c.origins[keys[0]], c.origins[keys[1]]; first.rank == second.rank {
		return second.errorf(keys[1], "cannot be used with %s (%s); choose one", keys[0], first.place)
	}
	for _, key := range keys[1:] {
		schema().byKey[key].field(c).SetZero()
		delete(c.origins, key)
	}
	return nil
}

func (c *Config) needBoth(key, partner string) error {
	if c.filled(key) && !c.filled(partner) {
		return c.origins[key].errorf(key, "needs %s as well", partner)
	}
	return nil
}

func (c *Config) checkMaxAge() error {
	if c.Source.MaxAge > c.Source.RefreshInterval {
		return nil
	}
	key := "source.max_age"
	if !c.IsSet(key) {
		key = "source.refresh_interval"
	}
	return c.origins[key].errorf(key,
		"max_age (%s) must be longer than refresh_interval (%s), or host state goes stale between refreshes",
		c.Source.MaxAge, c.Source.RefreshInterval)
}

// defaultDataDir is empty for a user with neither a state directory nor a home.
func defaultDataDir() string {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "berth")
	}
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".local", "state", "berth")
	}
	return ""
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
