package hoststate

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func storageCloud() *Editor {
	cloud := Cloud{
		Hosts: []Host{
			{Name: "node1"}, {Name: "node2.example.org"}, {Name: "ctl1"}, {Name: "ctl2"},
			{Name: "twin.a.org"}, {Name: "twin.b.org"}, {Name: "Case"}, {Name: "case"},
			{Name: "svc", HypervisorHostname: "node1.b.org"},
		},
		Pools: []Pool{
			{Name: "node1@lvm#LVM", Protocol: "iSCSI"},
			{Name: "worker@lvm#LVM", LocationInfo: "LVMVolumeDriver:node2:vg:thin:0"},
			{Name: "node1@was-nfs#vg", LocationInfo: "LVMVolumeDriver:node1:vg:default:0"},
			{Name: "ctl1@fast#fast", Protocol: "ceph"},
			{Name: "ctl1@slow#slow", LocationInfo: "ceph:/etc/ceph/ceph.conf:fsid:cinder:volumes"},
			{Name: "node1@sds#a", Protocol: "iSCSI", LocationInfo: "LinstorIscsiDriver:linstor://localhost"},
			{Name: "node1@sds#b", LocationInfo: "linstor://localhost"},
			{Name: "node1@scale#a", Protocol: "file", LocationInfo: "GPFSDriver:77:/gpfs/volumes"},
			{Name: "node1@tier1#a", Protocol: "iSCSI", LocationInfo: "HPE3PARDriver:1234:cpg"},
			{Name: "node1@was-linstor#a", Protocol: "iSCSI", LocationInfo: "LVMVolumeDriver:node1:linstor_vg:thin:0"},
			{Name: "node1@zfs#a", Protocol: "iSCSI", LocationInfo: "ZFSonLinuxISCSIDriver:node1:tank"},
			{Name: "cluster1@rbd#rbd", Protocol: "ceph"},
			{Name: "cluster1@array#a", Protocol: "iSCSI"},
		},
	}
	return NewEditor(&cloud, Settings{
		HostMap:        map[string]string{"mapped": "NODE1", "mapped@second": "node2", "ctl2@lvm#far": "gone"},
		SharedBackends: []string{"san", "ctl2@lvm#san"},
	})
}

func TestLocateLocalStorage(t *testing.T) {
	s := storageCloud()
	for text, want := range map[string]string{
		"node1@lvm#LVM": "node1", "node1@lvmdriver-1#lvmdriver-1": "node1", "node1": "node1", "node1@lvm": "node1",
		"node1#SATA": "node1", "node1.example.org@lvm#LVM": "node1", "NODE1@lvm#LVM": "node1", "node1@was-nfs#vg": "node1",
		"node2@lvm#LVM": "node2.example.org", "Node2.Example.ORG@lvm": "node2.example.org",
		"twin.a.org@lvm": "twin.a.org", "Case@lvm": "Case", "node1.b.org@lvm": "svc",
		"worker@lvm#LVM": "node2.example.org", "worker@lvm#unlisted": "node2.example.org",
		"node1@was-linstor#a": "node1", "node1@zfs#a": "node1",
		"mapped@lvm#LVM": "node1", "mapped@second#LVM": "node2.example.org",
	} {
		if at := s.Locate(text, ""); assert.Equal(t, ReachLocal, at.Reach, "%s: %s", text, at.Why) {
			assert.Equal(t, want, at.Host.Name, text)
		}
	}
}

func TestLocateExplainsStorageThatIsNotLocal(t *testing.T) {
	s := storageCloud()
	for _, test := range []struct {
		text  string
		reach Reach
		why   string
	}{
		{"store9@lvm#LVM", ReachUnmatched, `"store9" is not a compute host: it is a storage-only machine`},
		{"pod1.zone-a#SATA", ReachUnmatched, "pod1.zone-a"},
		{"node2.example.com@lvm#LVM", ReachUnmatched, "node2.example.com"},
		{"node10@lvm#LVM", ReachUnmatched, "node10"},
		{"hostgroup@tripleo_iscsi#tripleo_iscsi", ReachUnmatched, "host_map"},
		{"cinder-volume-worker@lvmdriver-1#LVM", ReachUnmatched, "host_map"},
		{"ctl2@lvm#far", ReachUnmatched, `"gone"`},
		{"", ReachUnmatched, "not a compute host"},
		{"twin@lvm#LVM", ReachAmbiguous, "twin.a.org and twin.b.org"},
		{"CASE@lvm#LVM", ReachAmbiguous, "Case and case"},
		{"ctl1@rbd-1#rbd-1", ReachShared, "rbd-1"},
		{"cinder@rbd#rbd", ReachShared, "rbd"},
		{"rbd:volumes@rbd-1#rbd-1", ReachShared, "rbd-1"},
		{"ctl1@fast#fast", ReachShared, "protocol is ceph"},
		{"ctl1@fast#unlisted", ReachShared, "protocol is ceph"},
		{"ctl1@slow#slow", ReachShared, "location is ceph"},
		{"ctl1@nfs#192.0.2.5:/export/a", ReachShared, "network share"},
		{"ctl1@filer#[2001:db8::5]:/vol", ReachShared, "network share"},
		{"ctl1@linstor#linstor", ReachShared, "where the replicas are"},
		{"node1@sds#a", ReachShared, "where the replicas are"},
		{"node1@sds#b", ReachShared, "where the replicas are"},
		{"node1@sds#unlisted", ReachShared, "where the replicas are"},
		{"node1@scale#a", ReachShared, "location is GPFSDriver"},
		{"node1@tier1#a", ReachShared, "location is HPE3PARDriver"},
		{"node1@san#a", ReachShared, "shared_backends"},
		{"ctl2@lvm#san", ReachShared, "shared_backends"},
	} {
		at := s.Locate(test.text, "")
		assert.Equal(t, test.reach, at.Reach, test.text)
		assert.Contains(t, at.Why, test.why, test.text)
		assert.Nil(t, at.Host, test.text)
	}
}

func TestClusteredVolumeIsWhereItsPoolIs(t *testing.T) {
	s := storageCloud()
	for _, test := range [][3]string{
		{"ctl2@rbd#rbd", "cluster1@rbd#rbd", "cluster1@rbd#rbd"},
		{"ctl2@rbd#rbd", "cluster1@rbd", "cluster1@rbd#rbd"},
		{"ctl2@array#a", "cluster1@array#a", "cluster1@array#a"},
	} {
		at := s.Locate(test[0], test[1])
		assert.Same(t, s.Pool(test[2]), at.Pool, test)
		assert.Nil(t, at.Host, test)
	}
}

func TestHoldersListsEachHostOnce(t *testing.T) {
	s := storageCloud()
	volume := Volume{Host: "node1@lvm#LVM", Replicas: []string{"NODE1@lvm#b", "ctl1@rbd#rbd", "ctl2@lvm#LVM"}}
	assert.Equal(t, []int{s.Host("node1").Index, s.Host("ctl2").Index}, s.Holders(&volume))
	assert.Empty(t, s.Holders(&Volume{}))
}

func TestParseStorageNameCutsAtTheFirstHashThenTheFirstAt(t *testing.T) {
	assert.Equal(t, StorageName{"a:b", "c@d", "e@f#g"}, ParseStorageName("a:b@c@d#e@f#g"))
	assert.Equal(t, StorageName{"a", "", "b@c"}, ParseStorageName("a#b@c"))
}

func FuzzLocate(f *testing.F) {
	f.Add("node1.example.org@lvm#LVM", "")
	f.Add("ctl1@nfs#[2001:db8::5]:/vol", "")
	f.Add("ctl2@rbd#rbd", "cluster1@rbd")
	s := storageCloud()
	f.Fuzz(func(t *testing.T, text, cluster string) {
		name := ParseStorageName(text)
		require.True(t, strings.HasPrefix(text, name.Service) && strings.HasSuffix(text, name.Pool))
		require.False(t, strings.ContainsAny(name.Service, "@#"))

		at := s.Locate(text, cluster)
		require.Equal(t, at.Reach == ReachLocal, at.Host != nil)
		require.Equal(t, at.Reach == ReachLocal, at.Why == "")
		if at.Pool != nil {
			require.True(t, s.Locate(at.Pool.Name, "").Host == at.Host, "a volume is local to its pool's host")
		}
	})
}
