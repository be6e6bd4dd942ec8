// Package volumes creates a boot's new volumes on the pools claimed for
// them, and removes them if the boot fails.
//
// A record is stored before the first volume is created, and each volume is
// tagged with the record's key, so no crash loses track of one. Where the cloud
// cannot show that a volume was never used, the volume is kept.
package volumes

import (
	"context"
	"time"

	"github.com/berth/berth/internal/boot"
)

// Cloud is what the package needs of Cinder and Nova. Methods that take a call
// act as its caller, and the rest as the service account. Removing what is gone
// is no error.
type Cloud interface {
	Create(ctx context.Context, call *boot.Call, spec Spec) (id string, err error)
	SetBootable(ctx context.Context, call *boot.Call, id string) error
	Volume(ctx context.Context, id string) (Volume, error)
	// Tagged lists a project's volumes that were created for a claim.
	Tagged(ctx context.Context, projectID, claim string) ([]Volume, error)
	// Delete is refused by Cinder for a volume that is attached or reserved.
	Delete(ctx context.Context, id string) error
	Attachments(ctx context.Context, volumeID string) ([]Attachment, error)
	DeleteAttachment(ctx context.Context, id string) error
	// Server also finds a deleted server, for as long as Nova remembers it.
	Server(ctx context.Context, id string) (Server, error)
}

// Spec describes a volume to create. ImageID, Type and Zone may be empty.
type Spec struct {
	Name, Claim   string
	SizeGB        int
	ImageID, Type string
	Pool, Zone    string
}

// Volume is a volume as Cinder shows it to an admin.
type Volume struct {
	ID, Status, Pool string
	// UpdatedAt moves with every change of status. It has whole seconds.
	UpdatedAt time.Time
}

// Attachment ties a volume to a server, or to something else if ServerID is empty.
type Attachment struct {
	ID, ServerID string
	// Reserved says that no host has connected to the volume.
	Reserved bool
}

// Outcome is what became of a boot.
type Outcome int

// The outcomes.
const (
	// Undecided is a server that is being built or deleted, or that Nova cannot reach.
	Undecided Outcome = iota
	// Launched is a server that has run, whatever has become of it since.
	Launched
	// Failed is a server that never ran and never will.
	Failed
	// Unknown is a server of which Nova has no trace.
	Unknown
)

// Server is what Nova tells of a boot.
type Server struct {
	Outcome   Outcome
	Deleted   bool
	UpdatedAt time.Time
}
