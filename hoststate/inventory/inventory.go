// Package inventory supplies host state from a YAML or JSON file.
// docs/inventory.md describes the format.
package inventory

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/berth/berth/hoststate"
)

// Contents is all that a file holds.
type Contents struct {
	Cloud       hoststate.Cloud
	Volumes     []hoststate.Volume
	VolumeTypes []hoststate.VolumeType
	// DefaultVolumeType names the type of a new volume that asks for none; it may be empty.
	DefaultVolumeType string
	Flavors           []hoststate.Flavor
	Images            []hoststate.Image
	Servers           []Server
}

// Inventory is a loaded file. It is safe for concurrent use; callers must not change it.
type Inventory struct {
	Contents

	volumes, volumeTypes, groups, flavors, images index
}

var (
	_ hoststate.Source  = (*Inventory)(nil)
	_ hoststate.Catalog = (*Inventory)(nil)
)

// Run publishes the cloud once and returns.
func (inv *Inventory) Run(_ context.Context, sink hoststate.Sink) error {
	cloud := inv.Cloud
	cloud.ObservedAt = time.Now()
	sink.Replace(&cloud)
	return nil
}

// Volume finds a volume by its id, in any case.
func (inv *Inventory) Volume(_ context.Context, id string) (*hoststate.Volume, error) {
	return find(inv.Volumes, inv.volumes, "volume", strings.ToLower(id))
}

// VolumeType finds a type by name or id. For "" it returns the default type, or nil.
func (inv *Inventory) VolumeType(_ context.Context, name string) (*hoststate.VolumeType, error) {
	if name == "" {
		if name = inv.DefaultVolumeType; name == "" {
			return nil, nil //nolint:nilnil // The Catalog's answer for "no default".
		}
	}
	return find(inv.VolumeTypes, inv.volumeTypes, "volume type", name)
}

// Group finds a server group by id.
func (inv *Inventory) Group(_ context.Context, id string) (*hoststate.Group, error) {
	return find(inv.Cloud.Groups, inv.groups, "server group", id)
}

// Flavor finds a flavor by id, else by name.
func (inv *Inventory) Flavor(_ context.Context, id string) (*hoststate.Flavor, error) {
	return find(inv.Flavors, inv.flavors, "flavor", id)
}

// Image finds an image by id, else by name.
func (inv *Inventory) Image(_ context.Context, id string) (*hoststate.Image, error) {
	return find(inv.Images, inv.images, "image", id)
}

// index maps an id or a name to a position in a list.
type index map[string]int

func find[T any](list []T, x index, kind, key string) (*T, error) {
	if i, ok := x[key]; ok {
		return &list[i], nil
	}
	return nil, fmt.Errorf("%s %q: %w", kind, key, hoststate.ErrNotFound)
}
