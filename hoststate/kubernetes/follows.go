package kubernetes

import (
	"context"
	"errors"
	"time"

	"github.com/berth/berth/hoststate"
)

// claimLag is how long [Source.Follows] waits for a claim that was made just before its pod.
const claimLag = 300 * time.Millisecond

// Follows reports whether some volume of a pod that is being created will bear on its node.
// It is false if that cannot be told.
func (s *Source) Follows(ctx context.Context, p *Pod) (follows bool) {
	if len(p.Claims) > 0 && s.loaded.Load() {
		_ = retryWhileMissing(ctx, claimLag, func() (err error) { // What is still missing is not followed.
			follows, err = s.cluster.follows(p)
			return err
		})
	}
	return follows
}

func (c *cluster) follows(p *Pod) (_ bool, missing error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, name := range p.Claims {
		pvc := c.claims.rows[namespaced(p.Namespace, name)]
		if template := p.templates[name]; template != nil {
			pvc = c.withDefaultClass(*template)
		}
		// A misspelt annotation counts, since only Berth's scheduler will report it.
		if request, err := c.requestFor(p, name, pvc); errors.Is(err, hoststate.ErrNotFound) {
			missing = err
		} else if err != nil || request != nil {
			return true, nil
		}
	}
	return false, missing
}

// withDefaultClass does what the API server will when it admits the claim: the newest default class wins.
func (c *cluster) withDefaultClass(pvc claim) *claim {
	var newest string
	for name, of := range c.classes.rows {
		if pvc.takesDefault && of.defaultSince > newest {
			pvc.class, newest = name, of.defaultSince
		}
	}
	return &pvc
}
