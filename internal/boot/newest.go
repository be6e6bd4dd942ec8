package boot

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/berth/berth/internal/openstack"
)

// newestMaxAge bounds how long an upgrade of Nova goes unnoticed.
const newestMaxAge = time.Minute

// NovaVersions tells which microversions a Nova has.
type NovaVersions struct {
	Session *openstack.Session

	mu     sync.Mutex
	newest Microversion
	readAt time.Time
}

// Newest returns the microversion that [Latest] stands for.
func (n *NovaVersions) Newest(ctx context.Context) (Microversion, error) {
	n.mu.Lock()
	newest, fresh := n.newest, time.Since(n.readAt) < newestMaxAge
	n.mu.Unlock()
	if fresh {
		return newest, nil
	}
	newest, err := n.read(ctx)
	if err != nil {
		return 0, unavailable("Nova cannot be reached.", fmt.Errorf("read its newest microversion: %w", err))
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.newest, n.readAt = newest, time.Now()
	return newest, nil
}

func (n *NovaVersions) read(ctx context.Context) (Microversion, error) {
	nova, err := n.Session.Client(ctx, openstack.Nova)
	if err != nil {
		return 0, err
	}
	root, err := n.Session.NovaURL(ctx)
	if err != nil {
		return 0, err
	}
	var document struct{ Version struct{ Version string } }
	if _, err := nova.Get(ctx, root.String()+"/", &document, nil); err != nil { //nolint:bodyclose // closed once decoded
		return 0, err
	}
	return MicroversionOf(http.Header{http.CanonicalHeaderKey(legacyVersionHeader): {document.Version.Version}})
}
