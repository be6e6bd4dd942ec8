package placement

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/wait"
)

// ErrConsumerChanged says that a consumer's generation is not the one given. Nothing was written.
var ErrConsumerChanged = errors.New("placement: the consumer's allocations have changed")

// NoRoom says that a provider cannot take an allocation. Nothing was written.
type NoRoom struct {
	// ProviderID is empty unless Placement named the provider.
	ProviderID string
}

func (e *NoRoom) Error() string {
	return strings.TrimSpace("placement: no room on the resource provider " + e.ProviderID)
}

// attempts is how often a write is tried while others keep changing its providers.
const attempts = 4

// Set replaces the allocations of all the consumers, or of none. Empty Resources delete a consumer,
// which takes its Generation; without one there is nothing to delete.
// After an error that is neither [ErrConsumerChanged] nor a [NoRoom], the write may or may not have happened.
func (c *Client) Set(ctx context.Context, consumers map[string]Consumer) error {
	bodies := make(map[string]consumerBody, len(consumers))
	for id, consumer := range consumers {
		// Asked to delete a consumer that it does not know, Placement keeps a record that blocks every later claim.
		if len(consumer.Resources) == 0 && consumer.Generation == nil {
			continue
		}
		allocations := make(map[string]amounts, len(consumer.Resources))
		for provider, taken := range consumer.Resources {
			allocations[provider] = amounts{taken}
		}
		bodies[id] = consumerBody{allocations, consumer.Generation, consumer.ProjectID, consumer.UserID}
	}
	if len(bodies) == 0 {
		return nil
	}
	unlock, err := c.locks.lock(ctx, providersOf(bodies))
	defer unlock()
	if err != nil {
		return err
	}
	err = c.write(ctx, bodies)
	if errors.Is(err, ErrConsumerChanged) && c.leftovers.setGenerations(bodies) {
		err = c.write(ctx, bodies)
	}
	return err
}

func (c *Client) write(ctx context.Context, bodies map[string]consumerBody) error {
	call, method, body := c.session.Placement("allocations"), http.MethodPost, any(bodies)
	if len(bodies) == 1 {
		for id, only := range bodies {
			call, method, body = c.session.Placement("allocations", id), http.MethodPut, only
		}
	}
	for attempt := 1; ; attempt++ {
		err := call.Do(ctx, method, body, nil)
		status, code, detail := fault(err)
		switch {
		case status == http.StatusConflict && strings.Contains(detail, "consumer generation conflict"):
			return ErrConsumerChanged
		case status == http.StatusConflict && code == "placement.concurrent_update":
			if attempt == attempts || !wait.Sleep(ctx, wait.Backoff(attempt, 5*time.Millisecond, time.Second)) {
				return err // The provider may have room, so this is no reason to try another.
			}
		case status == http.StatusBadRequest && strings.Contains(detail, "that does not exist"):
			c.leftovers.add(bodies)
			return &NoRoom{ProviderID: providerIn(detail)}
		case status == http.StatusConflict, status == http.StatusBadRequest && strings.Contains(detail, "No such "):
			return &NoRoom{ProviderID: providerIn(detail)}
		default:
			return err
		}
	}
}

var namedProvider = regexp.MustCompile(`resource provider '?([0-9a-f-]{36})`)

func providerIn(detail string) string {
	if match := namedProvider.FindStringSubmatch(detail); match != nil {
		return match[1]
	}
	return ""
}

// fault decodes an error that Placement itself gave. The status is 0 for any other outcome, such as a gateway's answer.
func fault(err error) (status int, code, detail string) {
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

// leftoverConsumers remembers the new consumers of writes that named a provider which is gone. Placement keeps their
// records, at generation 0, while it shows them as unknown and refuses them as new. Any other consumer at
// generation 0 may be in the middle of someone's first write, and is left alone.
type leftoverConsumers struct {
	mu  sync.Mutex
	ids map[string]bool
}

const maxLeftovers = 10_000

func (s *leftoverConsumers) add(bodies map[string]consumerBody) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ids == nil || len(s.ids) > maxLeftovers {
		s.ids = map[string]bool{}
	}
	for id, body := range bodies {
		if body.Generation == nil {
			s.ids[id] = true
		}
	}
}

// setGenerations gives the leftover consumers their generation, and reports whether there are any.
func (s *leftoverConsumers) setGenerations(bodies map[string]consumerBody) (found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, body := range bodies {
		if body.Generation == nil && s.ids[id] {
			body.Generation, found = new(int64), true
			bodies[id] = body
		}
	}
	return found
}
