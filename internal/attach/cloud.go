package attach

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/internal/openstack"
)

// Cinder is what the executors need of block storage. An error is a [*Failure]
// if Cinder gave it; after any other the outcome is unknown. Calls that are given
// no caller act as Berth.
type Cinder interface {
	Volume(ctx context.Context, as Caller, id string) (Volume, error)
	// Create makes an attachment that Find knows by its mark, a UUID.
	Create(ctx context.Context, request *Request, mark string) (Attachment, error)
	// Find returns an attachment without an ID if there is none.
	Find(ctx context.Context, volumeID, mark string) (Attachment, error)
	Attachment(ctx context.Context, id string) (Attachment, error)
	Complete(ctx context.Context, id string) error
	Delete(ctx context.Context, id string) error
}

// Volume is a volume as a caller sees it.
type Volume struct {
	Status      string
	Multiattach bool
	// AttachmentIDs are those of its completed attachments.
	AttachmentIDs []string
}

func (v Volume) attachable() bool {
	return v.Status == "available" || v.Multiattach && v.Status == "in-use"
}

func (v Volume) is(statuses ...string) bool { return slices.Contains(statuses, v.Status) }

// Attachment is Cinder's record of a connection.
type Attachment struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	// Info may hold credentials, so it is neither stored nor logged.
	Info json.RawMessage `json:"connection_info"`
}

// Nova is what [Servers] needs of the compute service.
type Nova interface {
	// Call sends a request under the server's os-volume_attachments, with the
	// caller's own tokens. It returns Nova's answer, whatever the status.
	Call(ctx context.Context, request *Request, method, volumeID string, body []byte) (*Reply, error)
}

// Reply is an answer in Nova's form.
type Reply openstack.Answer
