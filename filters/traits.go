package filters

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
)

// traits does the rest of Placement's work: it keeps hosts that have the
// required traits, lack the forbidden ones, and have room in every resource
// class that no other filter counts.
func traits(_ context.Context, req *hoststate.Request) (Check, error) {
	classes := hoststate.OtherClasses(req.Resources)
	if len(classes)+len(req.Flavor.ExtraSpecs)+len(req.Image.Properties) == 0 {
		return nil, nil
	}
	c := &traitsCheck{classes: classes, amounts: req.Resources}
	for i, specs := range []map[string]string{req.Flavor.ExtraSpecs, req.Image.Properties} {
		for key, value := range specs {
			trait, isTrait := strings.CutPrefix(key, "trait:")
			switch {
			case !isTrait:
			case value == "required":
				c.required = append(c.required, trait)
			case value == "forbidden":
				c.forbidden = append(c.forbidden, trait)
			case i == 0: // Nova ignores any other word on an image.
				return nil, badRequestf("%s must be \"required\" or \"forbidden\", not %q", key, value)
			}
		}
	}
	if len(c.required)+len(c.forbidden)+len(c.classes) == 0 {
		return nil, nil
	}
	slices.Sort(c.required)
	slices.Sort(c.forbidden)
	return c, nil
}

type traitsCheck struct {
	required, forbidden []string
	classes             []string
	amounts             map[string]int64
}

// wrongTrait returns a trait that the host must have and lacks, or the reverse.
func (c *traitsCheck) wrongTrait(h *hoststate.Host) (string, bool) {
	for _, trait := range c.required {
		if !h.HasTrait(trait) {
			return trait, true
		}
	}
	for _, trait := range c.forbidden {
		if h.HasTrait(trait) {
			return trait, true
		}
	}
	return "", false
}

// shortClass returns a class in which the host has too little room, or "".
func (c *traitsCheck) shortClass(h *hoststate.Host) (class string, room int64) {
	for _, class := range c.classes {
		if r := h.Resources[class]; r.Room() < c.amounts[class] {
			return class, r.Room()
		}
	}
	return "", 0
}

func (c *traitsCheck) traitsFit(h *hoststate.Host) bool {
	_, wrong := c.wrongTrait(h)
	return !wrong
}

func (c *traitsCheck) classesFit(h *hoststate.Host) bool {
	class, _ := c.shortClass(h)
	return class == ""
}

func (c *traitsCheck) Passes(h *hoststate.Host) bool { return c.traitsFit(h) && c.classesFit(h) }

func (c *traitsCheck) Narrow(s *hoststate.Snapshot, set *hoststate.Set) {
	s.KeepByFacet(set, hoststate.FacetTraits, c.traitsFit)
	if len(c.classes) > 0 {
		s.Keep(set, c.classesFit)
	}
}

func (c *traitsCheck) Reason(h *hoststate.Host) string {
	if trait, wrong := c.wrongTrait(h); wrong {
		if h.HasTrait(trait) {
			return "has the forbidden trait " + trait
		}
		return "lacks the trait " + trait
	}
	class, room := c.shortClass(h)
	return fmt.Sprintf("needs %d %s, has %d usable", c.amounts[class], class, max(room, 0))
}
