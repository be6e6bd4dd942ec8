package explain

import (
	"context"
	"time"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/cache"
)

const (
	maxNames = 1000
	// nameTTL spares Nova a page that repeats its search every few seconds.
	nameTTL = 10 * time.Second
	// nameTimeout lets a search go on while Nova hangs.
	nameTimeout = 5 * time.Second
)

// Names finds servers by name in Nova, whose scheduling calls have only ids. A nil Names finds none.
type Names struct {
	session *openstack.Session
	known   *cache.Cache[[]string]
}

// NewNames returns a Names that is safe for concurrent use.
func NewNames(session *openstack.Session) *Names {
	return &Names{session: session, known: cache.New[[]string](maxNames)}
}

// IDs returns the servers of exactly this name, newest first, and with those that were deleted.
// An empty projectID stands for every project. The caller must not change the list.
func (n *Names) IDs(ctx context.Context, projectID, name string) ([]string, error) {
	if n == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, nameTimeout)
	defer cancel()
	return n.known.Get(ctx, projectID+"\x00"+name, func(ctx context.Context) ([]string, time.Duration, error) {
		filters := map[string]string{"changes-since": "2000-01-01T00:00:00Z"} // With it, Nova lists deleted servers too.
		if projectID != "" {
			filters["project_id"] = projectID
		}
		ids, err := named(ctx, n.session, name, filters)
		if ids == nil {
			return nil, nameTTL / 10, err // Its server may be on its way.
		}
		return ids, nameTTL, err
	})
}
