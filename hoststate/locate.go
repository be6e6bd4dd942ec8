package hoststate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Reach says how a piece of storage relates to the compute hosts.
type Reach int

// The kinds of [Reach].
const (
	// ReachLocal is storage on a compute host.
	ReachLocal Reach = iota
	// ReachShared is equally near to all hosts, or does not tell where it is.
	ReachShared
	// ReachUnmatched is on a machine, or under a label, that is no compute host.
	ReachUnmatched
	// ReachAmbiguous has a name that fits several compute hosts.
	ReachAmbiguous
)

// Location is where a Cinder host string leads.
type Location struct {
	Reach Reach
	// Host is set only for ReachLocal.
	Host *Host
	// Pool is nil if the cloud does not list the pool.
	Pool *Pool
	// Why explains, to an operator, storage that is not local.
	Why string
}

// StorageName is a Cinder host string taken apart. Service need not be a
// machine's name, and the other two may be empty.
type StorageName struct {
	Service, Backend, Pool string
}

// ParseStorageName splits service@backend#pool.
func ParseStorageName(text string) StorageName {
	rest, pool, _ := strings.Cut(text, "#")
	service, backend, _ := strings.Cut(rest, "@")
	return StorageName{Service: service, Backend: backend, Pool: pool}
}

// Locate finds the compute host of a Cinder host string. cluster is the
// volume's cluster name, if it has one, with or without the pool.
func (s *Snapshot) Locate(text, cluster string) Location {
	name := ParseStorageName(text)
	backend, _, _ := strings.Cut(text, "#")
	cluster, _, _ = strings.Cut(cluster, "#")
	at := Location{Pool: s.pools[text]}
	if at.Pool == nil && cluster != "" {
		// Any member of a cluster may have handled the volume; the data is where the pool is.
		if pool := s.pools[cluster+"#"+name.Pool]; pool != nil {
			return s.Locate(pool.Name, "")
		}
	}
	// A sibling pool still tells what kind of backend this is.
	kind := at.Pool
	if kind == nil {
		kind = s.byBackend[backend]
	}
	if at.Why = s.whyShared(name, kind, text, backend, cluster); at.Why != "" {
		at.Reach = ReachShared
		return at
	}

	sought := name.Service
	var hosts []*Host
	if mapped, found := firstValue(s.settings.HostMap, text, backend, name.Service); found {
		sought, hosts = mapped, s.matchHosts(mapped)
	} else if hosts = s.matchHosts(sought); len(hosts) != 1 && lvmHost(kind) != "" {
		if real := s.matchHosts(lvmHost(kind)); len(real) == 1 {
			hosts = real
		}
	}
	switch len(hosts) {
	case 1:
		at.Host = hosts[0]
	case 0:
		at.Reach = ReachUnmatched
		at.Why = fmt.Sprintf("%q is not a compute host: it is a storage-only machine, "+
			"or a label that volume_affinity.host_map must translate", sought)
	default:
		at.Reach = ReachAmbiguous
		at.Why = fmt.Sprintf("%q is ambiguous: it fits both %s and %s; settle it in volume_affinity.host_map",
			sought, hosts[0].Name, hosts[1].Name)
	}
	return at
}

func (s *Snapshot) whyShared(name StorageName, pool *Pool, aliases ...string) string {
	for _, shared := range s.settings.SharedBackends {
		if shared != "" && (shared == name.Backend || shared == name.Service || slices.Contains(aliases, shared)) {
			return fmt.Sprintf("volume_affinity.shared_backends lists %q", shared)
		}
	}
	// The backend's name is only evidence where the pool itself says nothing.
	evidence, subject := name.Backend, "backend"
	switch driver := driverOf(pool); {
	case strings.Contains(strings.ToLower(driver), "linstor"):
		return linstor
	case sharedDriver.MatchString(driver):
		return "its location is " + driver
	case pool != nil && pool.Protocol != "":
		evidence, subject = pool.Protocol, "protocol"
	case pool != nil && pool.Limits != nil, lvmHost(pool) != "":
		return ""
	case strings.Contains(name.Pool, ":/"):
		return "its pool is a network share"
	}
	for word := range strings.FieldsFuncSeq(strings.ToLower(evidence), func(r rune) bool { return r < 'a' || r > 'z' }) {
		switch word {
		case "ceph", "cephfs", "rbd", "nfs", "nfsv", "glusterfs", "gpfs", "quobyte", "smbfs", "cifs", "scaleio",
			"storpool", "vstorageobject", "vmdk", "fc", "fibre":
			return fmt.Sprintf("its %s is %s", subject, evidence)
		case "linstor", "drbd":
			return linstor
		}
	}
	if lvmHost(pool) == "" && strings.Contains(strings.ToLower(name.Backend), "linstor") {
		return linstor
	}
	return ""
}

const linstor = "LINSTOR names the driver's host, and Cinder does not reveal where the replicas are"

// sharedDriver matches those of Cinder's drivers for clusters and arrays that name themselves in location_info.
var sharedDriver = regexp.MustCompile(
	`(?i)^(ceph$|gpfs|nexenta|hpe3par|storwize|instorage|infortrend|infinibox|jovian|dpl(iscsi|fc))|nfs`)

// driverOf returns the first part of a pool's location_info, where many drivers put their name.
func driverOf(pool *Pool) string {
	if pool == nil {
		return ""
	}
	driver, _, named := strings.Cut(pool.LocationInfo, ":")
	if !named {
		return ""
	}
	return driver
}

// lvmHost returns the machine that an LVM pool's driver runs on, or "".
func lvmHost(pool *Pool) string {
	if driverOf(pool) != "LVMVolumeDriver" {
		return ""
	}
	return strings.Split(pool.LocationInfo, ":")[1]
}

func firstValue(values map[string]string, keys ...string) (string, bool) {
	for _, key := range keys {
		if value, found := values[key]; found {
			return value, true
		}
	}
	return "", false
}

// ZoneOf returns a volume's availability zone, or "" if that is not known.
func (s *Snapshot) ZoneOf(v *Volume) string {
	if v.Zone == "" {
		if pool := s.Locate(v.Host, v.Cluster).Pool; pool != nil {
			return pool.Zone
		}
	}
	return v.Zone
}

// Holders returns the indexes of the compute hosts that hold a copy of the volume.
func (s *Snapshot) Holders(v *Volume) []int {
	var holders []int
	add := func(text, cluster string) {
		if host := s.Locate(text, cluster).Host; text != "" && host != nil && !slices.Contains(holders, host.Index) {
			holders = append(holders, host.Index)
		}
	}
	add(v.Host, v.Cluster)
	for _, replica := range v.Replicas {
		add(replica, "")
	}
	return holders
}
