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

// Checker is a part of an answer that can tell whether it is complete.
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
	if checker, ok := any(value).(Checker); ok && err == nil {
		err = checker.Check()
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

// Need returns an error if one of an item's essential fields is empty.
func Need(fields ...string) error {
	if slices.Contains(fields, "") {
		return errors.New("an item is incomplete")
	}
	return nil
}
