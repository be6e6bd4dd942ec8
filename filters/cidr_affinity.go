package filters

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/berth/berth/hoststate"
)

const (
	hintNearIP = "build_near_host_ip"
	hintCIDR   = "cidr"
)

// cidrAffinity keeps the hosts in the network of the hinted address.
func cidrAffinity(_ context.Context, req *hoststate.Request) (Check, error) {
	near, err := soleHint(req, hintNearIP)
	if near == "" {
		return nil, err
	}
	address, err := netip.ParseAddr(near)
	if err != nil {
		return nil, badRequestf("scheduler hint %s must be an IP address, not %.60q", hintNearIP, near)
	}
	size, err := soleHint(req, hintCIDR)
	if err != nil {
		return nil, err
	}
	network, err := address.Prefix(prefixLength(cmp.Or(size, "/24")))
	if err != nil {
		return nil, badRequestf("scheduler hint %s must be like /24 or /255.255.255.0, not %.60q", hintCIDR, size)
	}
	return cidrCheck{facts{hoststate.FactHostIP}, network}, nil
}

// prefixLength reads a length or a netmask after a slash. It returns -1 for anything else.
func prefixLength(text string) int {
	text, slashed := strings.CutPrefix(text, "/")
	if !slashed {
		return -1
	}
	if length, err := strconv.Atoi(text); err == nil {
		return length
	}
	mask, _ := netip.ParseAddr(text) // An invalid address has no bits.
	if ones, bits := net.IPMask(mask.AsSlice()).Size(); bits > 0 {
		return ones
	}
	return -1
}

type cidrCheck struct {
	facts
	network netip.Prefix
}

func (c cidrCheck) Passes(h *hoststate.Host) bool {
	address, err := netip.ParseAddr(h.HostIP)
	return err == nil && c.network.Contains(address)
}

func (c cidrCheck) Reason(h *hoststate.Host) string {
	return fmt.Sprintf("has %s, which is not in %s", cmp.Or(h.HostIP, "no address"), c.network)
}
