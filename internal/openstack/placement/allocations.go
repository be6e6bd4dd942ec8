// Package placement reads and writes allocations in Placement, and asks it for candidates.
package placement

import (
	"context"
	"maps"
	"net/http"

	"github.com/berth/berth/internal/openstack"
)

// Client acts as the service account, at the microversion at which Nova claims. It is safe for concurrent use.
type Client struct {
	session   *openstack.Session
	leftovers leftoverConsumers
	locks     providerLocks
}

// New returns a client without calling the cloud.
func New(session *openstack.Session) *Client { return &Client{session: session} }

// Consumer is an instance or a migration, with what it holds.
type Consumer struct {
	// Resources has the amounts by provider and class.
	Resources map[string]map[string]int64
	// Generation is nil for a consumer that has no allocations.
	Generation        *int64
	ProjectID, UserID string
}

type amounts struct {
	Resources map[string]int64 `json:"resources"`
}

type consumerBody struct {
	Allocations map[string]amounts `json:"allocations"`
	Generation  *int64             `json:"consumer_generation"`
	ProjectID   string             `json:"project_id"`
	UserID      string             `json:"user_id"`
}

func byProvider(allocations map[string]amounts) map[string]map[string]int64 {
	resources := make(map[string]map[string]int64, len(allocations))
	for id, taken := range allocations {
		resources[id] = taken.Resources
	}
	return resources
}

// Get returns a consumer. One that Placement does not know has no Resources and no Generation.
func (c *Client) Get(ctx context.Context, id string) (Consumer, error) {
	var body consumerBody
	call := c.session.Placement("allocations", id)
	if err := call.Do(ctx, http.MethodGet, nil, &body); err != nil {
		return Consumer{}, err
	}
	if body.Allocations == nil || len(body.Allocations) > 0 && body.Generation == nil {
		return Consumer{}, call.Unusable("no allocations, or no generation")
	}
	return Consumer{byProvider(body.Allocations), body.Generation, body.ProjectID, body.UserID}, nil
}

// Merge returns what Nova claims for an instance that holds allocations already, as in an evacuation:
// all that it holds, and what is added on other providers. On a provider that both name, such as shared
// storage, what is held stands.
func Merge(held, added map[string]map[string]int64) map[string]map[string]int64 {
	merged := make(map[string]map[string]int64, len(held)+len(added))
	for _, resources := range []map[string]map[string]int64{added, held} {
		for provider, taken := range resources {
			merged[provider] = maps.Clone(taken)
		}
	}
	return merged
}
