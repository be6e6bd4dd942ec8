package scheduler

import (
	"errors"
	"fmt"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/claims"
	"github.com/berth/berth/internal/scheduler/decide"
	"github.com/berth/berth/internal/scheduler/pools"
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
	Final        = decide.Final
	FilterCount  = decide.FilterCount
	Focus        = decide.Focus
	HostSet      = decide.HostSet
	Offer        = decide.Offer
	OpenOffer    = decide.OpenOffer
	Placement    = decide.Placement
	PoolChoice   = decide.PoolChoice
	Request      = decide.Request
	Verdict      = decide.Verdict

	Amendment     = claims.Amendment
	Claim         = claims.Claim
	ClaimQuery    = claims.Query
	CreatedVolume = claims.CreatedVolume
	Status        = claims.Status
	Unconfirmed   = claims.Unconfirmed

	PoolRequest = pools.Request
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

	Berth            = decide.Berth
	NovaUnlessPinned = decide.NovaUnlessPinned
	InOrder          = decide.InOrder
	AtRandom         = decide.AtRandom
	ByOwnScore       = decide.ByOwnScore

	ShadowSame      = decide.ShadowSame
	ShadowTie       = decide.ShadowTie
	ShadowDifferent = decide.ShadowDifferent
	ShadowRefused   = decide.ShadowRefused
	ShadowFailed    = decide.ShadowFailed
	// LabelNovaChoice labels a decision in shadow mode with the host that Nova chose.
	LabelNovaChoice = "nova_choice"
	// LabelNovaChoiceError says instead why that host could not be read.
	LabelNovaChoiceError = "nova_choice_error"

	ImageMetadataPrefilter = decide.ImageMetadataPrefilter
	RoutedNetworks         = decide.RoutedNetworks

	HintClaim     = decide.HintClaim
	StageAttach   = decide.StageAttach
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

// Errorf makes an Error whose text a tenant may read.
func Errorf(code Code, format string, args ...any) *Error {
	return decide.Errorf(code, format, args...)
}

// Invalid makes the BadRequest for one field of an operator's request.
func Invalid(field, format string, args ...any) error {
	return &Error{Code: BadRequest, Field: field, Message: field + ": " + fmt.Sprintf(format, args...)}
}

// Failure makes an Error of which a tenant may read only what, and operators the cause too.
func Failure(code Code, what string, cause error) *Error { return decide.Failure(code, what, cause) }

// Allocate returns what a final request would claim on a host, or nil.
func Allocate(h *hoststate.Host, req *Request, chain *Chain) *hoststate.Allocation {
	return decide.Allocate(h, req, chain).Allocation
}

// CheckID returns a BadRequest that names the field, unless id has an id's form.
func CheckID(field, id string) error { return decide.CheckID(field, id) }

// OwnRequestID is a global request id that a provisional claim shares with no other.
func OwnRequestID(provisional string) string { return claims.OwnRequestID(provisional) }

// DemandsLocality reports whether a boot must fail rather than be placed without Berth.
func DemandsLocality(req *hoststate.Request) bool { return decide.DemandsLocality(req) }
