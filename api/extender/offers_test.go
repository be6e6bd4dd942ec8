package extender

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

func TestRoomIsHeldWhereThePodLandsAndRecordedSo(t *testing.T) {
	r := threeNodes(t)
	r.filtered(byName(pod("p", "new"), "one", "two"))
	assert.Nil(t, r.scheduler.Known("uid-p"), "nothing is written before the choice")

	// The source may show the pod before the extender has seen it arrive.
	two := node("two", 50, 45)
	two.Host.Instances = []string{"uid-p"}
	r.scheduler.Update(hoststate.Change{Hosts: []hoststate.HostUpdate{two}})
	r.bind("p", "two", "new")
	assert.Equal(t, "two", <-r.placed)
	assert.Empty(t, r.filtered(byName(pod("q", "new", "other"), "two")).NodeNames)

	r.bind("p", "")
	assert.NotEmpty(t, r.filtered(byName(pod("q", "new", "other"), "two")).NodeNames)
}

func TestOnlyAChangedHoldIsWritten(t *testing.T) {
	r := threeNodes(t)
	r.filtered(byName(pod("local", "replicated"), "one"))
	r.bind("local", "one", "replicated")
	assert.Nil(t, r.scheduler.Known("uid-local"))

	r.filtered(byName(pod("p", "new"), "one"))
	first := r.scheduler.Known("uid-p")
	require.NotNil(t, first)
	r.filtered(byName(pod("p", "new"), "one"))
	r.bind("p", "one", "new")
	assert.Same(t, first, r.scheduler.Known("uid-p"))
	r.filtered(byName(pod("p", "new"), "two"))
	assert.Equal(t, "two", r.scheduler.Known("uid-p").Host)
}

func TestANewLeaderHoldsRoomForPodsThatItNeverOffered(t *testing.T) {
	r := threeNodes(t)
	r.leading.Store(false)
	r.announce(arrival("earlier", "one", "new"))
	r.follow()
	require.Eventually(t, r.leads, time.Minute, time.Millisecond)
	assert.Equal(t, []string{"two"}, r.filtered(byName(pod("p", "other"), "one", "two")).NodeNames)
}

func TestAPodWaitsToSeeWhoTakesTheLastRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := threeNodes(t)
		r.follow()
		r.filtered(byName(pod("first", "new"), "one", "two"))
		began := time.Now()
		time.AfterFunc(time.Second, func() { r.announce(arrival("first", "one", "new")) })
		assert.Equal(t, []string{"two"}, r.filtered(byName(pod("second", "other"), "one", "two")).NodeNames)
		assert.Equal(t, time.Second, time.Since(began))
	})
}

// refusal has no error, at which a scheduler would skip an ignorable extender.
func refusal(reason string, nodes ...string) filtered {
	answer := filtered{NodeNames: []string{}, FailedAndUnresolvableNodes: map[string]string{}}
	for _, name := range nodes {
		answer.FailedAndUnresolvableNodes[name] = reason
	}
	return answer
}

func TestAPodPastTheLimitOfOffersPreemptsNothingAndIsSoonTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := threeNodes(t)
		for i := range maxOffers {
			r.filtered(byName(pod(fmt.Sprint(i), "replicated"), "one", "small"))
		}
		assert.Equal(t, refusal(reasonTooManyOffers, "one", "two"), r.filtered(byName(pod("p", "new"), "one", "two")))
		victims := k.Map{"one": k.Map{"Pods": []k.Map{{"UID": "uid-victim"}}}}
		assert.JSONEq(t, `{"NodeNameToMetaVictims": {}}`,
			r.post("preempt", toJSON(k.Map{"Pod": pod("p", "new"), "NodeNameToMetaVictims": victims})).Body.String())

		r.wakeWhatFits(t.Context())
		assert.Empty(t, r.woken)
		time.Sleep(postponeFor)
		r.wakeWhatFits(t.Context())
		assert.Equal(t, []string{"p"}, r.woken)
	})
}

func TestAFollowerWakesThePodsThatItRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := threeNodes(t)
		r.leading.Store(false)
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		r.filtered(byName(pod("p", "new"), "small"))
		time.AfterFunc(time.Second, func() { r.scheduler.Update(hoststate.Change{Hosts: []hoststate.HostUpdate{node("small", 40)}}) })
		require.NoError(t, r.Run(ctx))
		assert.Equal(t, []string{"p"}, r.woken)
	})
}

func TestAnOfferThatIsNeverTakenUpBlocksOnlyItsOwnNodesForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil, map[string]hoststate.VolumeRequest{"new": fresh(hoststate.StrictLocal, "new")},
			node("a", 50), node("b", 50), node("apart", 50), node("large", 500))
		r.follow()
		r.filtered(byName(pod("stuck", "new"), "a", "b", "large"))
		assert.Equal(t, refusal(reasonContested, "a", "b"), r.filtered(byName(pod("p", "new"), "a", "b")))

		began := time.Now()
		answer := r.filtered(byName(pod("p", "new"), "a", "apart", "large"))
		assert.Equal(t, []string{"apart", "large"}, answer.NodeNames)
		assert.Equal(t, map[string]string{"a": reasonContested}, answer.FailedAndUnresolvableNodes)
		assert.Zero(t, time.Since(began))

		time.Sleep(offerLife * 5 / 4)
		assert.Equal(t, []string{"a", "b"}, r.filtered(byName(pod("p", "new"), "a", "b")).NodeNames)
	})
}

// The scheduler picks any node that it is offered and binds at any later time, and Longhorn then takes the roomiest disk.
func TestNoOrderOfCallsAndBindingsOverbooksADiskOrWastesOne(t *testing.T) {
	rapid.Check(t, func(draw *rapid.T) {
		disks := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(20, 200), 1, 3), 2, 4).Draw(draw, "disks")
		type plan struct{ GB, Pick, DelayMS int }
		plans := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) plan {
			return plan{rapid.IntRange(10, 60).Draw(t, "GB"), rapid.IntRange(0, 11).Draw(t, "pick"),
				rapid.IntRange(0, 3000).Draw(t, "delay")}
		}), 5, 20).Draw(draw, "pods")
		var fault error
		synctest.Test(t, func(t *testing.T) {
			var names []string
			var nodes []hoststate.HostUpdate
			for i, sizes := range disks {
				var gb []float64
				for _, size := range sizes {
					gb = append(gb, float64(size))
				}
				names, nodes = append(names, fmt.Sprint(i)), append(nodes, node(fmt.Sprint(i), gb...))
			}
			claims := map[string]hoststate.VolumeRequest{}
			for i, p := range plans {
				v := fresh(hoststate.StrictLocal, fmt.Sprint("v", i))
				v.SizeGB = float64(p.GB)
				claims[v.NewID] = v
			}
			r := newRig(t, nil, claims, nodes...)
			r.follow()
			var mu sync.Mutex
			var binding sync.WaitGroup
			smallestRefused := 1000
			take := func(i int, node string) {
				mu.Lock()
				defer mu.Unlock()
				left := disks[slices.Index(names, node)]
				roomiest := slices.Index(left, slices.Max(left))
				if left[roomiest] -= plans[i].GB; left[roomiest] < 0 {
					fault = fmt.Errorf("pod %d overbooks node %s", i, node)
				}
				r.announce(arrival(fmt.Sprint(i), node, fmt.Sprint("v", i)))
			}
			for i := 0; i < len(plans); i++ {
				answer := r.filtered(byName(pod(fmt.Sprint(i), fmt.Sprint("v", i)), names...))
				switch kept := answer.NodeNames; {
				case r.waiting.isPostponed("uid-" + fmt.Sprint(i)):
					time.Sleep(time.Second)
					i--
				case len(kept) == 0:
					smallestRefused = min(smallestRefused, plans[i].GB)
				case len(kept) == 1: // Its disk is chosen now.
					take(i, kept[0])
				default:
					nth := i
					binding.Go(func() {
						time.Sleep(time.Duration(plans[nth].DelayMS) * time.Millisecond)
						take(nth, kept[plans[nth].Pick%len(kept)])
					})
				}
				synctest.Wait()
			}
			binding.Wait()
			if largest := slices.Max(slices.Concat(disks...)); largest >= smallestRefused {
				fault = fmt.Errorf("%d GB were refused, and %d GB are left", smallestRefused, largest)
			}
		})
		require.NoError(draw, fault)
	})
}

func TestAFollowerGivesNoRoomUntilTheLeaderIsLongOutOfReach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := threeNodes(t)
		r.leading.Store(false)
		r.Forward = func(http.ResponseWriter, *http.Request) (bool, error) { return false, errors.New("unreachable") }
		assert.Equal(t, []string{"one", "small"}, r.filtered(byName(pod("local", "replicated"), "one", "small")).NodeNames)
		assert.Equal(t, refusal(reasonNoLeader, "one", "two"), r.filtered(byName(pod("p", "new"), "one", "two")))

		time.Sleep(longestElection + time.Second)
		assert.Equal(t, []string{"one"}, r.filtered(byName(pod("p", "new"), "one", "two")).NodeNames)
		assert.Equal(t, "one", r.scheduler.Known("uid-p").Host)
	})
}

// Replicas that advertise one address, such as loopback, find no other leader. One without the leader's token is turned away.
func TestAFollowerThatGetsNoAnswerForAnyReasonDecidesInTheEnd(t *testing.T) {
	for name, forward := range map[string]Forward{
		"no other leader": func(http.ResponseWriter, *http.Request) (bool, error) { return false, nil },
		"turned away": func(w http.ResponseWriter, _ *http.Request) (bool, error) {
			http.Error(w, "a client certificate is required", http.StatusUnauthorized)
			return true, nil
		},
		"silence": func(_ http.ResponseWriter, r *http.Request) (bool, error) {
			<-r.Context().Done()
			return false, r.Context().Err()
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := threeNodes(t)
				r.leading.Store(false)
				r.Forward = forward
				assert.Empty(t, r.filtered(byName(pod("p", "new"), "one", "two")).NodeNames)
				time.Sleep(longestElection + time.Second)
				assert.Equal(t, []string{"one"}, r.filtered(byName(pod("p", "new"), "one", "two")).NodeNames)
				began := time.Now()
				assert.Equal(t, []string{"two"}, r.filtered(byName(pod("q", "other"), "one", "two")).NodeNames)
				assert.Zero(t, time.Since(began), "not every call waits for the leader")

				r.Forward = func(w http.ResponseWriter, _ *http.Request) (bool, error) {
					_, err := io.WriteString(w, `{"NodeNames": ["the leader's"]}`)
					return true, err
				}
				time.Sleep(longestElection)
				assert.Equal(t, []string{"the leader's"}, r.filtered(byName(pod("r", "new"), "one", "two")).NodeNames)
			})
		})
	}
}
