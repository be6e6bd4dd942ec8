package nova

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/attach"
)

func TestCallersPassTheDoorAsTheyArrived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d admission
		isOpen := func(ahead <-chan struct{}) bool {
			synctest.Wait()
			select {
			case <-ahead:
				return true
			default:
				return false
			}
		}
		first, passFirst := d.takePlace("s")
		_, refuseSecond := d.takePlace("s")
		third, passThird := d.takePlace("s")
		elsewhere, passElsewhere := d.takePlace("other")
		refuseSecond()
		assert.True(t, isOpen(first))
		assert.True(t, isOpen(elsewhere))
		assert.False(t, isOpen(third))
		passFirst()
		assert.True(t, isOpen(third))
		passThird()
		passElsewhere()
		synctest.Wait()
		assert.Empty(t, d.last)
	})
}

// ownedServer is a Nova that shows its server to the project "alpha" alone.
type ownedServer struct{ calls int }

func (s *ownedServer) Call(_ context.Context, request *attach.Request, _, _ string, _ []byte) (*attach.Reply, error) {
	if request.Nova.Version > 100 {
		return &attach.Reply{Status: http.StatusNotAcceptable}, nil
	}
	if s.calls++; request.Caller.ProjectID != "alpha" {
		return &attach.Reply{Status: http.StatusNotFound}, nil
	}
	return &attach.Reply{Status: http.StatusOK}, nil
}

func TestAStrangerGetsNoPlaceInAServersQueue(t *testing.T) {
	var d admission
	nova := &ownedServer{}
	for range 2 {
		assert.True(t, d.admits(t.Context(), nova, &attach.Request{Caller: attach.Caller{ProjectID: "alpha"}}))
		outsider := &attach.Request{Caller: attach.Caller{ProjectID: "beta"}, Nova: attach.NovaCall{Version: 999}}
		assert.False(t, d.admits(t.Context(), nova, outsider))
	}
	assert.Equal(t, 3, nova.calls, "a yes is remembered")
}
