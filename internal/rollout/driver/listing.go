package driver

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/rollout"
)

// listing is a [rollout.Reader] of a cloud that has been read at once.
type listing struct {
	// servers is in id order.
	servers   []rollout.Server
	onHost    map[string][]int
	volumesOn func(host string) []rollout.Volume
}

func newListing(servers []rollout.Server, volumesOn func(host string) []rollout.Volume) *listing {
	l := &listing{servers: servers, onHost: map[string][]int{}, volumesOn: volumesOn}
	for i := range servers {
		l.onHost[servers[i].Host] = append(l.onHost[servers[i].Host], i)
	}
	return l
}

func (l *listing) Servers(_ context.Context, host string) (servers []rollout.Server, _ error) {
	if host == "" {
		return slices.Clone(l.servers), nil
	}
	for _, at := range l.onHost[host] {
		servers = append(servers, l.servers[at])
	}
	return servers, nil
}

func (l *listing) Server(_ context.Context, id string) (rollout.Server, error) {
	at, found := slices.BinarySearchFunc(l.servers, rollout.Server{Ref: rollout.Ref{ID: id}}, rollout.ByID)
	if !found {
		return rollout.Server{}, fmt.Errorf("server %s: %w", id, hoststate.ErrNotFound)
	}
	return l.servers[at], nil
}

func (l *listing) Volumes(_ context.Context, host string) ([]rollout.Volume, error) {
	return l.volumesOn(host), nil
}
