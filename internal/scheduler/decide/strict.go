package decide

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/berth/berth/hoststate"
)

// localitySpec is the extra spec by which a flavor or a volume type names a mode.
const localitySpec = "berth:data_locality"

// mode is a volume's locality mode. listed says that more than the hint names it.
func (j *Job) mode(v *hoststate.VolumeRequest, listed bool) hoststate.Locality {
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
	if v.Hinted && (!listed || mode == hoststate.LocalityDisabled) || j.ask.forced() && mode == hoststate.StrictLocal {
		return hoststate.BestEffort
	}
	return mode
}

// VolumeTypes is the part of a catalog that a volume's mode depends on.
type VolumeTypes interface {
	VolumeType(ctx context.Context, name string) (*hoststate.VolumeType, error)
}

// LocalityDisabled reports whether a move of a server would ignore where one of its volumes is.
// own is the mode that was given for that volume alone, if any.
func LocalityDisabled(
	ctx context.Context, chain *Chain, types VolumeTypes, server hoststate.Request, v *hoststate.Volume,
	own hoststate.Locality,
) (_ bool, err error) {
	volume := hoststate.VolumeRequest{Hinted: slices.Contains(server.Hints[hoststate.HintVolume], v.ID), Locality: own}
	if v.Type != "" {
		if volume.Type, err = types.VolumeType(ctx, v.Type); err != nil && !errors.Is(err, hoststate.ErrNotFound) {
			return false, err
		}
	}
	server.Move = true
	return (&Job{ask: &Request{}, chain: chain, req: server}).mode(&volume, true) == hoststate.LocalityDisabled, nil
}

func (j *Job) modeFrom(source, text string) hoststate.Locality {
	if mode := hoststate.Locality(text); mode == "" || mode.Valid() {
		return mode
	}
	j.warnf("%s is ignored: %q is not %s", source, text, modeRule)
	return ""
}

// strict reports whether some volume must be on the instance's host.
func (j *Job) strict() bool {
	return slices.ContainsFunc(j.req.Volumes, func(v hoststate.VolumeRequest) bool {
		return v.Locality == hoststate.StrictLocal
	})
}

// asksStrictLocal reports whether the hint or the flavor names that mode.
func asksStrictLocal(req *hoststate.Request) bool {
	mode := cmp.Or(req.Hints.First(hoststate.HintLocality), req.Flavor.ExtraSpecs[localitySpec])
	return hoststate.Locality(mode) == hoststate.StrictLocal
}

// DemandsLocality reports whether a boot must fail rather than be placed without
// Berth. Unlike [Decision.Strict], it needs no volume to be looked up.
func DemandsLocality(req *hoststate.Request) bool {
	_, hinted := req.Hints[hoststate.HintVolume]
	mode, named := req.Hints[hoststate.HintLocality]
	misspelt := named && (len(mode) != 1 || !hoststate.Locality(mode[0]).Valid()) // It may have meant strict-local.
	return !req.Move && (hinted || misspelt || asksStrictLocal(req))
}
