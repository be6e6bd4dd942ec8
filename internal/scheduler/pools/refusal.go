package pools

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/decide"
)

// maxNamed is how many pools a refusal gives the numbers of.
const maxNamed = 3

// refusal names the roomiest of the pools that could have had the volume. Cinder does not offer a full one.
func (c *choice) refusal(onHost []string) *decide.Error {
	where := ""
	if c.locality.Strict {
		where = " on the host of server " + c.locality.Server
	}
	err := decide.Errorf(decide.NoValidHost, "no pool%s takes %s for volume %s", where, hoststate.GB(c.SizeGB), c.VolumeID)
	err.Decision = &c.decision

	possible := slices.DeleteFunc(c.snapshot.Pools(), func(pool *hoststate.Pool) bool {
		return !c.possible(pool) || c.locality.Strict && !slices.Contains(onHost, pool.Name)
	})
	slices.SortStableFunc(possible, func(a, b *hoststate.Pool) int {
		return cmp.Compare(c.need.Room(b).GB, c.need.Room(a).GB)
	})
	var parts []string
	for _, pool := range possible[:min(len(possible), maxNamed)] {
		parts = append(parts, pool.Name+" "+c.describe(pool.Name))
	}
	if more := len(possible) - maxNamed; more > 0 {
		parts = append(parts, fmt.Sprintf("%d more have no more room", more))
	} else if parts == nil {
		parts = append(parts, c.whyNone())
	}
	err.Message += ": " + strings.Join(parts, "; ")
	return err
}

func (c *choice) whyNone() string {
	text := "no pool of its type and zone is in service"
	if c.Backend != "" {
		text += " at " + c.Backend
	}
	if c.locality.Strict {
		text += " on " + c.locality.Host
	}
	return text
}
