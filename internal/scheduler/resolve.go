package scheduler

import (
	"cmp"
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

// localitySpec is the extra spec by which a flavor or a volume type names a mode.
const localitySpec = "berth:data_locality"

// concurrentLookups bounds the calls to the catalog for one request.
const concurrentLookups = 8

var enforcedBy = map[hoststate.Policy]string{
	hoststate.Affinity:         filters.ServerGroupAffinity,
	hoststate.AntiAffinity:     filters.ServerGroupAntiAffinity,
	hoststate.SoftAffinity:     weighers.SoftAffinity,
	hoststate.SoftAntiAffinity: weighers.SoftAntiAffinity,
}

// foreign says that a thing is another project's, and so does not exist for this request.
func (j *job) foreign(owner string) bool {
	return owner != "" && j.req.ProjectID != "" && owner != j.req.ProjectID
}

func (j *job) resolveGroup(ctx context.Context, s *Scheduler) *Error {
	j.req.Group = nil
	id := j.req.Hints.First(hoststate.HintGroup)
	if id == "" {
		return nil
	}
	s.mu.RLock()
	group := s.ledger.editor.Group(id)
	s.mu.RUnlock()
	if group == nil && validID(id) {
		var err error
		if group, err = s.options.Catalog.Group(ctx, id); err != nil && !errors.Is(err, hoststate.ErrNotFound) {
			return failure(Unavailable, "server group "+id+" could not be looked up", err)
		}
	}
	if group == nil || j.foreign(group.ProjectID) {
		if j.req.Move {
			j.warnf("server group %q is ignored: it does not exist", id)
			return nil
		}
		return errorf(BadRequest, "%s: server group %s does not exist", hintField(hoststate.HintGroup), id)
	}
	if plugin := enforcedBy[group.Policy]; !j.chain.hasFilter(plugin) && !j.chain.hasWeigher(plugin) {
		return errorf(BadRequest, "%s: the policy %s needs %s, which is not enabled", hintField(hoststate.HintGroup), group.Policy, plugin)
	}
	j.req.Group = group
	return nil
}

// resolveVolumes looks up the listed and the hinted volumes, and gives each its mode.
func (j *job) resolveVolumes(ctx context.Context, catalog hoststate.Catalog) *Error {
	hinted := j.req.Hints[hoststate.HintVolume]
	if len(hinted)+len(j.ask.Volumes) == 0 {
		return nil
	}
	if len(hinted) > 0 && !j.req.Move && !j.chain.hasFilter(filters.VolumeAffinity) {
		return errorf(BadRequest, "%s needs %s, which is not enabled", hintField(hoststate.HintVolume), filters.VolumeAffinity)
	}
	volumes := slices.Clone(j.ask.Volumes)
	for _, id := range hinted[:min(len(hinted), MaxVolumes)] {
		if at := indexOfVolume(volumes, id); at >= 0 {
			volumes[at].Hinted = true
		} else if validID(id) {
			volumes = append(volumes, hoststate.VolumeRequest{ID: id, Hinted: true})
		}
	}
	failures := j.lookUpAll(ctx, catalog, volumes)

	j.req.Volumes = nil
	for at, v := range volumes {
		if v.ID != "" && indexOfVolume(volumes, v.ID) < at {
			continue
		}
		v.Locality = j.mode(&v, at < len(j.ask.Volumes))
		err := failures[at]
		switch {
		case err == nil:
			j.req.Volumes, j.volumeAt = append(j.req.Volumes, v), append(j.volumeAt, at)
		case j.req.Move && v.Locality != hoststate.StrictLocal, v.Locality == hoststate.LocalityDisabled && err.Code == Unavailable:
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

func (j *job) lookUpAll(ctx context.Context, catalog hoststate.Catalog, volumes []hoststate.VolumeRequest) []*Error {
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
func (j *job) lookUp(ctx context.Context, catalog hoststate.Catalog, v *hoststate.VolumeRequest, at int) *Error {
	field := func() string {
		if at >= len(j.ask.Volumes) {
			return hintField(hoststate.HintVolume)
		}
		return fmt.Sprintf("volumes[%d]", at)
	}
	if v.ID != "" && v.Existing == nil {
		found, err := catalog.Volume(ctx, v.ID)
		if errors.Is(err, hoststate.ErrNotFound) || err == nil && j.foreign(found.ProjectID) {
			return errorf(BadRequest, "%s: volume %s does not exist", field(), v.ID)
		}
		if err != nil {
			return failure(Unavailable, "volume "+v.ID+" could not be looked up", err)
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
		return failure(Unavailable, "a volume type could not be looked up", err)
	case v.Existing == nil:
		return errorf(BadRequest, "%s: volume type %q does not exist", field(), v.TypeName)
	}
	return nil
}

// mode is a volume's locality mode. listed says that more than the hint names it.
func (j *job) mode(v *hoststate.VolumeRequest, listed bool) hoststate.Locality {
	if v.Hinted && !j.req.Move {
		return hoststate.StrictLocal
	}
	var ofType string
	if v.Type != nil {
		ofType = v.Type.ExtraSpecs[localitySpec]
	}
	mode := cmp.Or(v.Locality, j.req.Locality,
		j.modeFrom("the hint "+hoststate.HintLocality, j.req.Hints.First(hoststate.HintLocality)),
		j.modeFrom("the flavor's "+localitySpec, j.req.Flavor.ExtraSpecs[localitySpec]),
		j.modeFrom("the volume type's "+localitySpec, ofType),
		j.chain.Locality, hoststate.BestEffort)
	if v.Hinted && (!listed || mode == hoststate.LocalityDisabled) {
		return hoststate.BestEffort
	}
	return mode
}

func (j *job) modeFrom(source, text string) hoststate.Locality {
	if mode := hoststate.Locality(text); mode == "" || mode.Valid() {
		return mode
	}
	j.warnf("%s is ignored: %q is not %s", source, text, modeRule)
	return ""
}
