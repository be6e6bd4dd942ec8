package openstack

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/v1"
)

// Reads are decoded here, and not by gophercloud's typed packages or its pager: those turn
// an absent or unknown value into 0, and stop at a page without a link to the next.

// MaxPages ends a listing that a broken service would never end.
const MaxPages = 10_000

// Checker is a part of an answer that can tell whether it is whole.
type Checker interface{ Check() error }

// Get returns one value of a call's answer. It must be there: {} is not an empty cloud.
func Get[T any](ctx context.Context, c Call, key string) (value T, err error) {
	var answer map[string]json.RawMessage
	if err := c.Do(ctx, http.MethodGet, nil, &answer); err != nil {
		return value, err
	}
	return valueOf[T](c, answer, key)
}

func valueOf[T any](c Call, answer map[string]json.RawMessage, key string) (value T, err error) {
	raw := answer[key]
	if raw == nil || string(raw) == "null" {
		return value, c.Unusable("no %q", key)
	}
	err = json.Unmarshal(raw, &value)
	if whole, ok := any(value).(Checker); ok && err == nil {
		err = whole.Check()
	}
	if err != nil {
		return value, c.Unusable("%s: %v", key, err)
	}
	return value, nil
}

// Items is an array whose items are all checked.
type Items[T Checker] []T

// Check makes Items a [Checker].
func (items Items[T]) Check() error {
	for _, item := range items {
		if err := item.Check(); err != nil {
			return err
		}
	}
	return nil
}

// Listed is an item of a listing that is paged by marker.
type Listed interface {
	Checker
	Marker() string
}

// List reads every page of a listing. It goes on until a page is empty, since
// Nova leaves out the link to the next whenever it has dropped an item from one.
func List[T Listed](ctx context.Context, c Call, key string) ([]T, error) {
	var all []T
	markers := map[string]bool{}
	for range MaxPages {
		page, err := Get[Items[T]](ctx, c, key)
		if err != nil {
			return nil, err
		}
		if len(page) == 0 {
			return all, nil
		}
		last := page[len(page)-1].Marker()
		if markers[last] {
			return nil, c.Unusable("a page repeats")
		}
		all, markers[last], c = append(all, page...), true, c.With("marker", last)
	}
	return nil, c.Unusable("more than %d pages", MaxPages)
}

// Need is the check that none of an item's essential fields is empty.
func Need(fields ...string) error {
	if slices.Contains(fields, "") {
		return errors.New("an item is incomplete")
	}
	return nil
}

// Attachment is an entry in Cinder's list of attachments.
type Attachment struct {
	ID, Status, Instance string
	VolumeID             string `json:"volume_id"`
}

// VolumeAttachments lists a volume's attachments in any project, reservations too. It checks
// the answer, because Cinder drops in silence a filter that it does not allow.
func (s *Session) VolumeAttachments(ctx context.Context, volumeID string) ([]Attachment, error) {
	query := s.Cinder("attachments").At("3.27").With("all_tenants", "1").With("volume_id", volumeID)
	found, err := Get[[]Attachment](ctx, query, "attachments")
	return slices.DeleteFunc(found, func(a Attachment) bool { return a.VolumeID != volumeID }), err
}
