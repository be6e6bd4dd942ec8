package openstack

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/internal/openstack"
)

// maxPages ends a listing that a broken service would never end.
const maxPages = 10_000

// api reads from the cloud as the service account.
type api struct{ session *openstack.Session }

// call is one GET.
type call struct {
	service openstack.Service
	// microversion replaces the one that the session pins.
	microversion string
	path         string
	query        url.Values
}

func nova(path string) call      { return call{service: openstack.Nova, path: path} }
func placement(path string) call { return call{service: openstack.Placement, path: path} }
func cinder(path string) call    { return call{service: openstack.Cinder, path: path} }

func (c call) with(key, value string) call {
	query := url.Values{}
	maps.Copy(query, c.query)
	query.Set(key, value)
	c.query = query
	return c
}

func (c call) at(microversion string) call {
	c.microversion = microversion
	return c
}

// garbled is the error for an answer that is not what the call gives.
func (c call) garbled(format string, args ...any) error {
	return fmt.Errorf("%s: GET %s: unusable answer: %s", c.service, c.path, fmt.Sprintf(format, args...))
}

// document is a JSON object whose values are yet to be decoded.
type document map[string]json.RawMessage

func (a api) fetch(ctx context.Context, c call) (document, error) {
	client, err := a.session.Client(ctx, c.service)
	if err != nil {
		return nil, err
	}
	client.Microversion = cmp.Or(c.microversion, client.Microversion)
	address := client.ServiceURL(c.path)
	if len(c.query) > 0 {
		address += "?" + c.query.Encode()
	}
	var answer document
	_, err = client.Get(ctx, address, &answer, nil) //nolint:bodyclose // closed once decoded
	return answer, err
}

// checker is a part of an answer that can tell whether it is whole.
type checker interface{ check() error }

// field decodes one value of an answer. It must be there: {} is not an empty cloud.
func field[T any](c call, answer document, key string) (value T, err error) {
	raw := answer[key]
	if raw == nil || string(raw) == "null" {
		return value, c.garbled("no %q", key)
	}
	if err = json.Unmarshal(raw, &value); err != nil {
		return value, c.garbled("%s: %v", key, err)
	}
	if whole, ok := any(value).(checker); ok {
		if err = whole.check(); err != nil {
			return value, c.garbled("%s: %v", key, err)
		}
	}
	return value, nil
}

// get returns one value of a call's answer.
func get[T any](ctx context.Context, a api, c call, key string) (value T, err error) {
	answer, err := a.fetch(ctx, c)
	if err != nil {
		return value, err
	}
	return field[T](c, answer, key)
}

// listOf is an array whose items are all checked.
type listOf[T checker] []T

func (l listOf[T]) check() error {
	for _, item := range l {
		if err := item.check(); err != nil {
			return err
		}
	}
	return nil
}

// listed is an item of a listing that is paged by marker.
type listed interface {
	checker
	marker() string
}

// list reads every page of a listing. It goes on until a page is empty, since
// Nova leaves out the link to the next whenever it has dropped an item from one.
func list[T listed](ctx context.Context, a api, c call, key string) ([]T, error) {
	var all []T
	markers := map[string]bool{}
	for range maxPages {
		page, err := get[listOf[T]](ctx, a, c, key)
		if err != nil {
			return nil, err
		}
		if len(page) == 0 {
			return all, nil
		}
		last := page[len(page)-1].marker()
		if markers[last] {
			return nil, c.garbled("a page repeats")
		}
		markers[last] = true
		all = append(all, page...)
		c = c.with("marker", last)
	}
	return nil, c.garbled("more than %d pages", maxPages)
}

// need is the check that none of an item's essential fields is empty.
func need(fields ...string) error {
	if slices.Contains(fields, "") {
		return errors.New("an item is incomplete")
	}
	return nil
}

// missing reports whether the service itself says that a thing does not exist.
// Nova and Cinder mark that, so a 404 from a proxy that has lost them is no proof.
func missing(err error) bool {
	answer, ok := errors.AsType[*openstack.StatusError](err)
	if !ok || answer.Status != http.StatusNotFound {
		return false
	}
	marks := answer.Service == openstack.Nova || answer.Service == openstack.Cinder
	return !marks || bytes.Contains(answer.Body(), []byte("itemNotFound"))
}

// isUUID reports whether id has the form of OpenStack's ids, and so is safe in a path.
func isUUID(id string) bool {
	return (len(id) == 36 || len(id) == 32) && uuid.Validate(id) == nil
}

// together runs the steps at once, and ends them all if one fails.
func together(ctx context.Context, steps ...func(context.Context) error) error {
	return each(ctx, len(steps), steps, func(ctx context.Context, step func(context.Context) error) error { return step(ctx) })
}

// each visits the items, limit at a time, until a visit fails.
func each[T any](ctx context.Context, limit int, items []T, visit func(context.Context, T) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for _, item := range items {
		if running.Err() != nil {
			break
		}
		group.Go(func() error { return visit(running, item) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
