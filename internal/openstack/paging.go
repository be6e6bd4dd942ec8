package openstack

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/internal/support/wait"
)

const (
	// maxPages ends a listing that a broken service would never end.
	maxPages = 10_000
	// A page of servers that repeats is asked for again up to maxRepeats times, after repeatPause each.
	maxRepeats  = 25
	repeatPause = 200 * time.Millisecond
)

// Listed is an item of a paged listing. Marker is its id.
type Listed interface {
	Checker
	Marker() string
}

// List reads every page of a listing. It goes on until a page is empty, since
// Nova leaves out the link to the next whenever it has dropped an item from one.
func List[T Listed](ctx context.Context, c Call, key string) ([]T, error) {
	var all []T
	markers := map[string]bool{}
	for range maxPages {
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
	return nil, c.Unusable("more than %d pages", maxPages)
}

// ListByOffset is [List] for Nova's server groups, which have no marker. It returns each item once, and
// ends at a page with nothing new. It misses an item that a deletion shifts to a page that was read already.
func ListByOffset[T Listed](ctx context.Context, c Call, key string) ([]T, error) {
	var all []T
	seen, offset := map[string]bool{}, 0
	for range maxPages {
		page, err := Get[Items[T]](ctx, c.With("offset", strconv.Itoa(offset)), key)
		if err != nil {
			return nil, err
		}
		before := len(all)
		for _, item := range page {
			if !seen[item.Marker()] {
				seen[item.Marker()] = true
				all = append(all, item)
			}
		}
		if len(all) == before {
			return all, nil
		}
		offset += len(page)
	}
	return nil, c.Unusable("more than %d pages", maxPages)
}

// ListServers is [List] for Nova's servers. It returns each once. If enough is above 0, it stops at that many.
//
// Nova lists its build requests first, and then its cells. If the marker is a build request it lists the cells from
// their start, and a new server is in both for a while. So pages overlap, and one may lead back to an earlier one.
func ListServers[T Listed](ctx context.Context, c Call, enough int) ([]T, error) {
	var all []T
	at, markers, marker, repeats := map[string]int{}, map[string]bool{}, "", 0
	for range maxPages {
		var answer map[string]json.RawMessage
		if err := c.Do(ctx, http.MethodGet, nil, &answer); err != nil {
			return nil, err
		}
		page, err := valueOf[Items[T]](c, answer, "servers")
		if err != nil {
			return nil, err
		}
		for _, server := range page {
			if i, seen := at[server.Marker()]; seen {
				all[i] = server
			} else {
				at[server.Marker()], all = len(all), append(all, server)
			}
		}
		if len(page) == 0 || enough > 0 && len(all) >= enough {
			return all, nil
		}
		switch last := page[len(page)-1].Marker(); {
		case !markers[last]:
			markers[last], marker, c = true, last, c.With("marker", last)
		case last == marker && answer["servers_links"] == nil: // The cells have no more.
			return all, nil
		default: // What follows is out of reach until the marker's build request is gone.
			if repeats++; repeats > maxRepeats || !wait.Sleep(ctx, repeatPause) {
				return nil, c.Unusable("a page repeats")
			}
		}
	}
	return nil, c.Unusable("more than %d pages", maxPages)
}
