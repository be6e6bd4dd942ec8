package scheduler

import (
	"errors"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/claims"
	"github.com/berth/berth/internal/scheduler/decide"
)

// What front doors need of the packages below, so that they import only this one.
type (
	Chain        = decide.Chain
	ChainFilter  = decide.ChainFilter
	ChainWeigher = decide.ChainWeigher
	Chooser      = decide.Chooser
	Code         = decide.Code
	Decision     = decide.Decision
	Delegation   = decide.Delegation
	Error        = decide.Error
	FilterCount  = decide.FilterCount
	Focus        = decide.Focus
	Placement    = decide.Placement
	PoolChoice   = decide.PoolChoice
	Request      = decide.Request
	Verdict      = decide.Verdict

	Amendment     = claims.Amendment
	Claim         = claims.Claim
	ClaimQuery    = claims.Query
	CreatedVolume = claims.CreatedVolume
	Status        = claims.Status
)

// The codes of errors, the choosers, the stages and the limits.
const (
	BadRequest  = decide.BadRequest
	NotFound    = decide.NotFound
	NoValidHost = decide.NoValidHost
	Conflict    = decide.Conflict
	QueueFull   = decide.QueueFull
	Unavailable = decide.Unavailable
	Internal    = decide.Internal

	NovaUnlessPinned = decide.NovaUnlessPinned
	InOrder          = decide.InOrder
	AtRandom         = decide.AtRandom
	ByOwnScore       = decide.ByOwnScore

	HintClaim     = decide.HintClaim
	StageLocality = decide.StageLocality
	MaxInstances  = decide.MaxInstances
	MaxVolumes    = decide.MaxVolumes
	MaxClaimsPage = claims.MaxPage
	LabelOverride = claims.LabelOverride
)

// CodeOf returns the code of an Error, and "" for any other error.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// CheckID returns a BadRequest that names the field, unless id has an id's form.
func CheckID(field, id string) error { return decide.CheckID(field, id) }

// DemandsLocality reports whether a boot must fail rather than be placed without Berth.
func DemandsLocality(req *hoststate.Request) bool { return decide.DemandsLocality(req) }
