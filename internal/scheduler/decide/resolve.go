package decide

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/weighers"
)

// concurrentLookups bounds the calls to the catalog for one request.
const concurrentLookups = 8

var enforcedBy = map[hoststate.Policy]string{
	hoststate.Affinity:         filters.ServerGroupAffinity,
	hoststate.AntiAffinity:     filters.ServerGroupAntiAffinity,
	hoststate.SoftAffinity:     weighers.SoftAffinity,
	hoststate.SoftAntiAffinity: weighers.SoftAntiAffinity,
}

// foreign says that a thing is another project's, and so does not exist for this request.
func (j *Job) foreign(owner string) bool {
	return owner != "" && j.req.ProjectID != "" && owner != j.req.ProjectID
}

func (j *Job) resolveGroup(ctx context.Context, catalog hoststate.Catalog) *Error {
	j.req.Group = nil
	id := j.req.Hints.First(hoststate.HintGroup)
	if id == "" {
		return nil
	}
	group, err := j.lookUpGroup(ctx, catalog, id)
	if err != nil && !errors.Is(err, hoststate.ErrNotFound) {
		return Failure(Unavailable, "server group "+id+" could not be looked up", err)
	}
	if group == nil || j.foreign(group.ProjectID) {
		if j.req.Move {
			j.warnf("server group %q is ignored: it does not exist", id)
			return nil
		}
		return Errorf(BadRequest, "%s: server group %s does not exist", hintField(hoststate.HintGroup), id)
	}
	if plugin := enforcedBy[group.Policy]; !j.chain.HasFilter(plugin) && !j.chain.hasWeigher(plugin) {
		return Errorf(BadRequest, "%s: the policy %s needs %s, which is not enabled",
			hintField(hoststate.HintGroup), group.Policy, plugin)
	}
	j.req.Group = group
	return nil
}

func (j *Job) lookUpGroup(ctx context.Context, catalog hoststate.Catalog, id string) (*hoststate.Group, error) {
	if final := j.ask.Final; final != nil && final.Group != nil {
		return final.Group, nil
	}
	return catalog.Group(ctx, id)
}

// resolveVolumes looks up the listed and the hinted volumes, and gives each its mode.
func (j *Job) resolveVolumes(ctx context.Context, catalog hoststate.Catalog) *Error {
	hinted := j.req.Hints[hoststate.HintVolume]
	if j.ask.forced() {
		j.req.Volumes, hinted = nil, nil
	}
	if len(hinted)+len(j.ask.Volumes) == 0 || j.ask.forced() && j.ask.GlobalRequestID == "" {
		return nil
	}
	if len(hinted) > 0 && !j.req.Move && !j.chain.TakesVolumeHints() {
		return Errorf(BadRequest, "%s needs %s, which is not enabled",
			hintField(hoststate.HintVolume), filters.VolumeAffinity)
	}
	volumes := slices.Clone(j.ask.Volumes)
	for _, id := range hinted[:min(len(hinted), MaxVolumes)] {
		if at := indexOfVolume(volumes, id); at >= 0 {
			volumes[at].Hinted = true
		} else if isID(id) {
			volumes = append(volumes, hoststate.VolumeRequest{ID: id, Hinted: true, OnlyHinted: true})
		}
	}
	failures := j.lookUpAll(ctx, catalog, volumes)

	j.req.Volumes, j.req.SameZone = nil, j.chain.HasFilter(filters.VolumeZone)
	for at, v := range volumes {
		if v.ID != "" && indexOfVolume(volumes, v.ID) < at {
			continue
		}
		v.Locality = j.mode(&v, at < len(j.ask.Volumes))
		err := failures[at]
		switch {
		case err == nil:
			j.req.Volumes, j.volumeAt = append(j.req.Volumes, v), append(j.volumeAt, at)
		case (j.req.Move || j.ask.Final != nil) && v.Locality != hoststate.StrictLocal,
			v.Locality == hoststate.LocalityDisabled && err.Code == Unavailable:
			j.volumesSkipped = true
			j.warnf("a volume is ignored: %s", err.Message)
		default:
			return err
		}
	}
	return nil
}

func indexOfVolume(volumes []hoststate.VolumeRequest, id string) int {
	return slices.IndexFunc(volumes, func(v hoststate.VolumeRequest) bool { return strings.EqualFold(v.ID, id) })
}

func (j *Job) lookUpAll(ctx context.Context, catalog hoststate.Catalog, volumes []hoststate.VolumeRequest) []*Error {
	failures := make([]*Error, len(volumes))
	if len(volumes) == 1 {
		failures[0] = j.lookUp(ctx, catalog, &volumes[0], 0)
		return failures
	}
	var lookups errgroup.Group
	lookups.SetLimit(concurrentLookups)
	for at := range volumes {
		lookups.Go(func() error {
			failures[at] = j.lookUp(ctx, catalog, &volumes[at], at)
			return nil
		})
	}
	_ = lookups.Wait() // Each failure is kept with its volume.
	return failures
}

// lookUp fills in a volume's Existing and Type, unless the front door did.
func (j *Job) lookUp(ctx context.Context, catalog hoststate.Catalog, v *hoststate.VolumeRequest, at int) *Error {
	field := func() string {
		if at >= len(j.ask.Volumes) {
			return hintField(hoststate.HintVolume)
		}
		return fmt.Sprintf("volumes[%d]", at)
	}
	if v.ID != "" && v.Existing == nil {
		found, err := catalog.Volume(ctx, v.ID)
		if errors.Is(err, hoststate.ErrNotFound) || err == nil && j.foreign(found.ProjectID) {
			return Errorf(BadRequest, "%s: volume %s does not exist", field(), v.ID)
		}
		if err != nil {
			return Failure(Unavailable, "volume "+v.ID+" could not be looked up", err)
		}
		v.Existing = found
	}
	if v.Existing != nil {
		v.TypeName = v.Existing.Type
	}
	// A boot's hinted volume stays where it is, so its type decides nothing.
	if v.Type != nil || v.Existing != nil && (v.TypeName == "" || v.Hinted && !j.req.Move) {
		return nil
	}
	found, err := catalog.VolumeType(ctx, v.TypeName)
	switch {
	case err == nil:
		v.Type = found
	case !errors.Is(err, hoststate.ErrNotFound):
		return Failure(Unavailable, "a volume type could not be looked up", err)
	case v.Existing == nil:
		return Errorf(BadRequest, "%s: volume type %q does not exist", field(), v.TypeName)
	}
	return nil
}
