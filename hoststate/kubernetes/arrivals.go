package kubernetes

import (
	"slices"
	"time"
)

// arrivalsKept is how far back a reader that has just started, or just taken over, can look.
const arrivalsKept = 2 * time.Minute

// Arrival says that a scheduler has chosen a node for a pod with claims. With no node, the pod is gone.
type Arrival struct {
	Pod  Pod
	Node string
	at   time.Time
}

// arrivalLog numbers the recent arrivals in the order in which they were seen.
type arrivalLog struct {
	recent  []Arrival
	dropped int
	grown   chan struct{}
}

func (l *arrivalLog) add(p *Pod, node string) {
	now := time.Now()
	for len(l.recent) > 0 && now.Sub(l.recent[0].at) > arrivalsKept {
		l.recent, l.dropped = l.recent[1:], l.dropped+1
	}
	l.recent = append(l.recent, Arrival{Pod: *p, Node: node, at: now})
	close(l.grown)
	l.grown = make(chan struct{})
}

// Arrivals returns the recent ones from a position on, which is 0 at first and then next.
// more is closed when there are further ones.
func (s *Source) Arrivals(from int) (arrivals []Arrival, next int, more <-chan struct{}) {
	s.cluster.mu.RLock()
	defer s.cluster.mu.RUnlock()
	l := &s.cluster.arrivals
	arrivals = slices.DeleteFunc(slices.Clone(l.recent[max(from-l.dropped, 0):]), func(a Arrival) bool {
		return time.Since(a.at) > arrivalsKept
	})
	return arrivals, l.dropped + len(l.recent), l.grown
}

// notePod logs a pod's binding or its end. old and next are never nil.
func (c *cluster) notePod(old, next *pod) {
	same := old.UID == next.UID
	if old.UID != "" && !same {
		c.arrivals.add(&old.Pod, "")
	}
	for _, name := range old.Claims {
		c.unplacedUsers.remove(namespaced(old.Namespace, name), old)
	}
	if next.node != "" {
		if same && old.node == "" || !same && time.Since(next.placedAt) < arrivalsKept {
			c.arrivals.add(&next.Pod, next.node)
		}
		return
	}
	for _, name := range next.Claims {
		key := namespaced(next.Namespace, name)
		c.unplacedUsers.add(key, next)
		if node := orZero(c.claims.rows[key]).provisioningOn(); node != "" && !same {
			c.arrivals.add(&next.Pod, node)
		}
	}
}

// noteClaim logs the scheduler's choice for a pod with a new volume. That pod is bound
// only once the volume has been made, by when it has taken its room.
func (c *cluster) noteClaim(key string, old, next *claim) {
	if node := next.provisioningOn(); node != "" && node != old.provisioningOn() {
		for _, p := range c.unplacedUsers[key] {
			c.arrivals.add(&p.Pod, node)
		}
	}
}

func (c *claim) provisioningOn() string {
	if c.volume != "" {
		return ""
	}
	return c.selectedNode
}
