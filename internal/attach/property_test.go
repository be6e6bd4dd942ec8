package attach

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var anyRequest = rapid.Custom(func(t *rapid.T) string {
	return rapid.SampledFrom([]string{"+", "-"}).Draw(t, "action") +
		rapid.SampledFrom([]string{"a", "a", "a", "b", "c", unknown, unreachable}).Draw(t, "volume") +
		rapid.SampledFrom([]string{"", "", " ro"}).Draw(t, "mode") +
		rapid.SampledFrom([]string{"", "", " colleague", " " + stranger}).Draw(t, "caller")
})

// anyBursts are sent a little over one call of the hook apart.
var anyBursts = rapid.SliceOfN(rapid.SliceOfN(anyRequest, 1, 12), 1, 4)

// oneByOne is the specification: the state after each request has run alone.
func oneByOne(bursts [][]string) map[string]string {
	modes := map[string]string{}
	for _, burst := range bursts {
		for _, text := range burst {
			switch r := parse(text); {
			case r.Caller.Token == stranger || r.VolumeID == unknown || r.VolumeID == unreachable:
			case r.Action == Detach:
				delete(modes, r.VolumeID)
			case modes[r.VolumeID] == "":
				modes[r.VolumeID] = r.Options.Mode
			}
		}
	}
	return modes
}

func TestAMergedSequenceEndsAsIfRunOneByOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bursts := anyBursts.Draw(t, "bursts")
		rapid.SyncTest(t, func(t *rapid.T) {
			for _, merge := range []bool{false, true} {
				func() {
					r := newRig(t, func(r *rig) { r.options.Merge = merge })
					defer r.stop()
					var ids, texts []string
					for _, burst := range bursts {
						ids, texts = append(ids, r.send(burst...)...), append(texts, burst...)
						time.Sleep(1100 * time.Millisecond)
					}
					for i, operation := range r.await(ids...) {
						if asked := parse(texts[i]); asked.Caller.Token == stranger || asked.VolumeID == unknown {
							require.Equal(t, Failed, operation.State, "%s rode on another request", texts[i])
						}
					}
					require.Equal(t, oneByOne(bursts), r.settled(), "merge=%t", merge)
				}()
			}
		})
	})
}

// TestACrashAtAnyCallLeavesNoOrphan crashes before and after each call to Cinder
// and the hook in turn, and again at the same count into the recovery.
func TestACrashAtAnyCallLeavesNoOrphan(t *testing.T) {
	for point, crashed := 0, true; crashed; point++ {
		withRig(t, func(t *testing.T, r *rig) {
			r.await(r.send("+old1", "+old2")...)
			ids := r.send("+first", "+a", "+b", "+a", "-old1", "-old2", "+"+unreachable)
			for life, limit := range []int{point, point % 7} {
				calls := 0
				r.setFault(func(string) error {
					if calls++; calls > limit {
						r.crash()
					}
					return nil
				})
				if life > 0 {
					r.start()
				}
				time.Sleep(time.Minute)
				r.stop()
				if life == 0 {
					crashed = calls > limit
				}
			}
			r.setFault(noFault)
			r.start()

			operations, state := r.await(ids...), r.settled()
			for _, o := range operations {
				_, isAttached := state[o.VolumeID]
				require.Equal(t, o.State == Succeeded, isAttached == (o.Action == Attach), "crash at %d: %+v %v", point,
					o, o.Error)
			}
			require.LessOrEqual(t, r.creates, 6, "an attach ran twice")
		})
	}
}
