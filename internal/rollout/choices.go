package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth/berth/internal/scheduler"
)

// Choice says what to do about a server or a volume that is in the way of a drain.
type Choice string

// The choices.
const (
	// Stop fails the host, and puts it back.
	Stop    Choice = "stop"
	Migrate Choice = "migrate"
	// Force moves a strict-local server away from its data, and an affinity group together.
	Force Choice = "force"
	// Shutdown stops a server for the outage, and starts it afterwards.
	Shutdown     Choice = "shutdown"
	AcceptOutage Choice = "accept-outage"
)

// maxIDBytes has room for a pod's namespace and name.
const maxIDBytes = 320

func (s *Spec) prepareChoices() error {
	s.SoleCopy, s.Unmovable = cmp.Or(s.SoleCopy, Stop), cmp.Or(s.Unmovable, Stop)
	if len(s.Choices) > MaxNames {
		return scheduler.Invalid("choices", "has %d entries, and the limit is %d", len(s.Choices), MaxNames)
	}
	for _, id := range slices.Sorted(maps.Keys(s.Choices)) {
		if id == "" || len(id) > maxIDBytes {
			return scheduler.Invalid("choices", "%.80q is not the id of a server or a volume", id)
		}
		field := fmt.Sprintf("choices[%q]", id)
		if err := checkChoice(field, s.Choices[id], Stop, Migrate, Force, Shutdown, AcceptOutage); err != nil {
			return err
		}
	}
	return cmp.Or(
		checkChoice("sole_copy", s.SoleCopy, Stop, Migrate, Shutdown, AcceptOutage),
		checkChoice("unmovable", s.Unmovable, Stop, Force, Shutdown, AcceptOutage),
		checkChoice("detached", cmp.Or(s.Detached, AcceptOutage), Stop, Migrate, AcceptOutage),
	)
}

// fieldWith returns a field that makes a choice, or "".
func (s *Spec) fieldWith(choice Choice) string {
	switch {
	case s.SoleCopy == choice:
		return "sole_copy"
	case s.Unmovable == choice:
		return "unmovable"
	case s.Detached == choice:
		return "detached"
	case slices.Contains(slices.Collect(maps.Values(s.Choices)), choice):
		return "choices"
	}
	return ""
}

// forServer is what to do if a server cannot move.
func (s *Spec) forServer(id string) Choice {
	if own := s.Choices[id]; own != "" && own != Migrate {
		return own
	}
	return s.Unmovable
}

// forVolume is what to do about an only copy: its own choice, else its users', else the rollout's.
func (s *Spec) forVolume(id string, users []string) Choice {
	for _, named := range append([]string{id}, users...) {
		if own := s.Choices[named]; own != "" && own != Force {
			return own
		}
	}
	if len(users) == 0 {
		return cmp.Or(s.Detached, AcceptOutage)
	}
	return s.SoleCopy
}

// leaves says that the server or volume stays on the host.
func (c Choice) leaves() bool { return c == Shutdown || c == AcceptOutage }
