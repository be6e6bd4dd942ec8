// Package segments finds the hosts that can reach a request's routed networks.
package segments

import (
	"context"
	"fmt"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/openstack/novaobject"
	"github.com/berth/berth/internal/support/texts"
)

// maxNetworks bounds the calls that one request causes.
const maxNetworks = 256

// Refusal says why no host can be chosen for a request's networks. Asking again will not help.
type Refusal struct{ Reason string }

func (e *Refusal) Error() string { return e.Reason }

type subnet struct {
	// SegmentID is empty on a network that is not routed, and in a Neutron without segments.
	SegmentID string `json:"segment_id"`
}

// Aggregates returns a set of aggregates for each routed network. A host must be in one of each set.
// As in Nova, a port with an address is bound to its first address's segment, and any other may use any segment.
func Aggregates(
	ctx context.Context, session *openstack.Session, networks []novaobject.Network,
) (memberOf [][]string, err error) {
	if len(networks) > maxNetworks {
		return nil, &Refusal{fmt.Sprintf("%d networks are over the limit of %d", len(networks), maxNetworks)}
	}
	bySegment := map[string][]string{}
	for _, network := range networks {
		subnets, err := usableSubnets(ctx, session, network)
		if err != nil {
			return nil, err
		}
		var anyOf []string
		for _, subnet := range subnets {
			if id := subnet.SegmentID; id != "" && bySegment[id] == nil {
				if bySegment[id], err = segmentAggregates(ctx, session, id); err != nil {
					return nil, err
				}
			}
			anyOf = append(anyOf, bySegment[subnet.SegmentID]...)
		}
		if len(anyOf) > 0 {
			memberOf = append(memberOf, texts.Set(anyOf))
		}
	}
	return memberOf, nil
}

func usableSubnets(ctx context.Context, session *openstack.Session, network novaobject.Network) ([]subnet, error) {
	if network.PortID != "" {
		port, err := openstack.Get[struct {
			NetworkID string `json:"network_id"`
			FixedIPs  []struct {
				SubnetID string `json:"subnet_id"`
			} `json:"fixed_ips"`
		}](ctx, session.Call(openstack.Neutron, "ports", network.PortID), "port")
		if err != nil {
			return nil, refuseMissing(err, "the port %s does not exist", network.PortID)
		}
		if len(port.FixedIPs) > 0 {
			id := port.FixedIPs[0].SubnetID
			only, err := openstack.Get[subnet](ctx, session.Call(openstack.Neutron, "subnets", id), "subnet")
			return []subnet{only}, refuseMissing(err, "the subnet %s does not exist", id)
		}
		network.NetworkID = port.NetworkID
	}
	// These two stand for no network, and for one that Neutron is yet to make.
	if id := network.NetworkID; id == "" || id == "none" || id == "auto" {
		return nil, nil
	}
	call := session.Call(openstack.Neutron, "subnets").With("network_id", network.NetworkID)
	return openstack.Get[[]subnet](ctx, call.With("fields", "segment_id"), "subnets")
}

// segmentAggregates reads the resource provider that Neutron keeps for a segment, under the segment's id.
func segmentAggregates(ctx context.Context, session *openstack.Session, id string) ([]string, error) {
	const none = "the network segment %s has no aggregate in Placement"
	ids, err := openstack.Get[[]string](ctx, session.Placement("resource_providers", id, "aggregates"), "aggregates")
	if err == nil && len(ids) == 0 {
		return nil, &Refusal{fmt.Sprintf(none, id)}
	}
	return ids, refuseMissing(err, none, id)
}

func refuseMissing(err error, format, id string) error {
	if openstack.Missing(err) {
		return &Refusal{fmt.Sprintf(format, id)}
	}
	return err
}
