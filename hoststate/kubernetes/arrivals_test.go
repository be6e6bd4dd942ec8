package kubernetes

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	k "github.com/berth/berth/test/kubernetes/kubetest"
)

func TestAnArrivalIsABindingOrAClaimsSelectedNode(t *testing.T) {
	r, from := offline(t, k.Claim("x", "c", 1)), 0
	news := func() (seen []string) {
		var arrivals []Arrival
		arrivals, from, _ = r.Arrivals(from)
		for _, a := range arrivals {
			seen = append(seen, a.Pod.Name+":"+a.Node)
		}
		return seen
	}
	madeAgo := func(name string, age time.Duration) k.Object {
		return k.Pod(name, "", "y").Set("spec.nodeName", "b").Set("metadata.creationTimestamp", time.Now().Add(-age))
	}
	r.put(k.Pod("p", "", "x"), k.Pod("plain", "").Set("spec.nodeName", "a"), madeAgo("old", time.Hour), madeAgo("recent", 0))
	assert.Equal(t, []string{"recent:b"}, news())

	_, _, more := r.Arrivals(from)
	r.put(selected(k.Claim("x", "c", 1), "a"))
	<-more
	r.put(k.Pod("listed-later", "", "x"), selected(k.Claim("x", "c", 1), "a").Set("spec.volumeName", "v"))
	assert.Equal(t, []string{"p:a", "listed-later:a"}, news())

	r.put(k.Pod("p", "", "x").Set("spec.nodeName", "a"))
	r.put(k.Pod("p", "", "x").Set("spec.nodeName", "a").Set("status.conditions", k.Conditions("DisruptionTarget")))
	r.drop(k.Pod("p", "", "x"))
	r.drop(k.Pod("listed-later", "", "x"))
	assert.Equal(t, []string{"p:a", "p:", "listed-later:"}, news())
	assert.Empty(t, r.cluster.unplacedUsers)
}
