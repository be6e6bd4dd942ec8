package filters

import (
	"context"
	"fmt"

	"github.com/berth/berth/hoststate"
)

// The three resource filters keep hosts on which the flavor fits within the
// allocation ratio, and within the physical total on its own.
var (
	ram  = resource(hoststate.ClassMemoryMB, hoststate.RoomMemoryMB, "MB")
	core = resource(hoststate.ClassVCPU, hoststate.RoomVCPUs, "vCPUs")
	disk = resource(hoststate.ClassDiskGB, hoststate.RoomDiskGB, "GB of disk")
)

func resource(class string, room hoststate.Column, unit string) Filter {
	return func(_ context.Context, req *hoststate.Request) (Check, error) {
		asked := req.Resources[class]
		if asked == 0 {
			return nil, nil
		}
		return &resourceCheck{class: class, room: room, unit: unit, asked: float64(asked)}, nil
	}
}

type resourceCheck struct {
	class string
	room  hoststate.Column
	unit  string
	asked float64
}

func (c *resourceCheck) Passes(h *hoststate.Host) bool { return c.room.Of(h) >= c.asked }

func (c *resourceCheck) Narrow(s *hoststate.Snapshot, set *hoststate.Set) {
	s.KeepAtLeast(set, c.room, c.asked)
}

func (c *resourceCheck) Lacks(h *hoststate.Host) (float64, string) {
	return c.asked - c.room.Of(h), c.unit
}

func (c *resourceCheck) Reason(h *hoststate.Host) string {
	r := h.Resource(c.class)
	if r.Room() < r.Capacity()-r.Used {
		return fmt.Sprintf("needs %.0f %s, has %d %s at most for one instance", c.asked, c.unit, r.Room(), c.unit)
	}
	return fmt.Sprintf("needs %.0f %s, has %d %s usable (%d used of a limit of %d at ratio %g)",
		c.asked, c.unit, max(r.Room(), 0), c.unit, r.Used, r.Capacity(), r.AllocationRatio)
}
