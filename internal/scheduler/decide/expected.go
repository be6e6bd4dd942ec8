package decide

import (
	"cmp"
	"slices"

	"github.com/berth/berth/hoststate"
)

// HoldsGroupVolume is why a new volume avoids a host.
const HoldsGroupVolume = "holds a volume of another server of the anti-affinity group"

// ExpectedVolume is a volume that Nova will ask Cinder for, once its server has a host.
type ExpectedVolume struct {
	// Volume is [PoolChoice.Volume].
	Volume int     `json:"volume"`
	SizeGB float64 `json:"size_gb"`
	// SourceID is that of its image or snapshot, and empty for a blank volume.
	SourceID string             `json:"source_id,omitempty"`
	TypeID   string             `json:"volume_type_id,omitempty"`
	Locality hoststate.Locality `json:"locality"`
	// VolumeID is set once Cinder has asked, and Host if the pool that it got is local to one.
	VolumeID string `json:"volume_id,omitempty"`
	Host     string `json:"host,omitempty"`
}

func wantsPool(v hoststate.VolumeRequest) bool {
	return v.Existing == nil && v.Locality != hoststate.LocalityDisabled
}

func (j *Job) expected() (volumes []ExpectedVolume) {
	for i, v := range j.req.Volumes {
		if j.ask.GlobalRequestID != "" && v.Existing == nil {
			volumes = append(volumes, ExpectedVolume{
				Volume: j.volumeAt[i], SizeGB: v.SizeGB, SourceID: cmp.Or(v.SnapshotID, v.ImageID),
				TypeID: cmp.Or(v.Type, &hoststate.VolumeType{}).ID, Locality: v.Locality,
			})
		}
	}
	return volumes
}

// SpreadsVolumes reports whether the job has new volumes that should avoid the disks of its group.
func (j *Job) SpreadsVolumes() bool {
	return Spreads(j.req.Group) && slices.ContainsFunc(j.req.Volumes, wantsPool)
}

// Spreads reports whether a group, which may be nil, keeps its members apart.
func Spreads(group *hoststate.Group) bool {
	return group != nil && (group.Policy == hoststate.AntiAffinity || group.Policy == hoststate.SoftAntiAffinity)
}
