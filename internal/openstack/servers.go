package openstack

import (
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/internal/support/wait"
)

// A page of servers that repeats is asked for again so often, after such a pause.
const (
	maxRepeats  = 25
	repeatPause = 200 * time.Millisecond
)

// ListServers is [List] for Nova's servers. It returns each once, and stops early if it has enough, unless that is 0.
//
// Nova lists its build requests first, and then its cells. If the marker is a build request it lists the cells from
// their start, and a new server is in both for a while. So pages overlap, and one may lead back to an earlier one.
func ListServers[T Listed](ctx context.Context, c Call, enough int) ([]T, error) {
	var all []T
	at, markers, marker, repeats := map[string]int{}, map[string]bool{}, "", 0
	for range MaxPages {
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
	return nil, c.Unusable("more than %d pages", MaxPages)
}
