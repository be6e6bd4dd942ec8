// Package placement reads and writes allocations in Placement, and asks it for candidates.
package placement

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/wait"
)

// Client acts as the service account, at the microversion at which Nova claims. It is safe for concurrent use.
type Client struct{ session *openstack.Session }

// New returns a client without calling the cloud.
func New(session *openstack.Session) *Client { return &Client{session} }

// Consumer is an instance or a migration, with what it holds.
type Consumer struct {
	// Resources has the amounts by provider and class.
	Resources map[string]map[string]int64
	// Generation is nil for a consumer that has no allocations.
	Generation        *int64
	ProjectID, UserID string
}

// ErrConsumerChanged says that a consumer's generation is not the one given. Nothing was written.
var ErrConsumerChanged = errors.New("placement: the consumer's allocations have changed")

// NoRoom says that a provider cannot take an allocation, or is too busy to. Nothing was written.
type NoRoom struct {
	// ProviderID is empty unless Placement named the provider.
	ProviderID string
}

func (e *NoRoom) Error() string {
	return strings.TrimSpace("placement: no room on the resource provider " + e.ProviderID)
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

// attempts is how often a write is tried while others keep changing its providers.
const attempts = 4

// Set replaces the allocations of all the consumers, or of none. Empty Resources delete a consumer.
// After an error that is neither [ErrConsumerChanged] nor a [NoRoom], the write may or may not have happened.
func (c *Client) Set(ctx context.Context, consumers map[string]Consumer) error {
	if len(consumers) == 0 {
		return nil
	}
	bodies := make(map[string]consumerBody, len(consumers))
	call, method, body := c.session.Placement("allocations"), http.MethodPost, any(bodies)
	for id, consumer := range consumers {
		allocations := make(map[string]amounts, len(consumer.Resources))
		for provider, taken := range consumer.Resources {
			allocations[provider] = amounts{taken}
		}
		bodies[id] = consumerBody{allocations, consumer.Generation, consumer.ProjectID, consumer.UserID}
		if len(consumers) == 1 {
			call, method, body = c.session.Placement("allocations", id), http.MethodPut, bodies[id]
		}
	}
	for attempt := 1; ; attempt++ {
		err := call.Do(ctx, method, body, nil)
		status, code, detail := refusal(err)
		switch {
		case status == http.StatusConflict && strings.Contains(detail, "consumer generation conflict"):
			return ErrConsumerChanged
		case status == http.StatusConflict && code == "placement.concurrent_update":
			if attempt == attempts || !wait.Sleep(ctx, wait.Backoff(attempt, 5*time.Millisecond, time.Second)) {
				return &NoRoom{}
			}
		case status == http.StatusConflict, status == http.StatusBadRequest && gone.MatchString(detail):
			return &NoRoom{ProviderID: providerIn(detail)}
		case status == http.StatusBadRequest:
			return fmt.Errorf("%w (%s)", err, code)
		default:
			return err
		}
	}
}

var (
	gone          = regexp.MustCompile(`that does not exist|No such resource class`)
	namedProvider = regexp.MustCompile(`resource provider '?([0-9a-f-]{36})`)
)

func providerIn(detail string) string {
	if match := namedProvider.FindStringSubmatch(detail); match != nil {
		return match[1]
	}
	return ""
}

// refusal returns Placement's own refusal. The status is 0 for any other outcome, such as a gateway's answer.
func refusal(err error) (status int, code, detail string) {
	answer, ok := errors.AsType[*openstack.StatusError](err)
	if !ok {
		return 0, "", ""
	}
	var body struct {
		Errors []struct {
			Code   string `json:"code"`
			Detail string `json:"detail"`
		} `json:"errors"`
	}
	if json.Unmarshal(answer.Body(), &body) != nil || len(body.Errors) == 0 {
		return 0, "", ""
	}
	return answer.Status, body.Errors[0].Code, body.Errors[0].Detail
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
