package volumes

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/claims"
)

func run(t *testing.T, name string, test func(*testing.T, *rig)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, newRig()) }) })
}

func TestVolumesAreMadeOnTheirPoolAndToldToTheScheduler(t *testing.T) {
	run(t, "two", func(t *testing.T, r *rig) {
		start := time.Now()
		made, err := r.make(t.Context(), true)
		require.NoError(t, err)
		assert.Equal(t, map[int]string{0: "v0", 1: "v1"}, made.IDs())
		assert.Equal(t, Spec{Name: "web-volume-0", Claim: "c1", SizeGB: 4, ImageID: "debian", Type: "fast",
			Pool: "a@lvm#p", Zone: "east"}, r.specs[0])
		assert.Equal(t, scheduler.CreatedVolume{ID: "v0", At: start.Add(claims.PoolReportLag)}, r.amended[0])
		assert.Len(t, r.sweepFor(t, time.Minute), 1, "the boot is still under way")
		assert.Len(t, r.volumes, 2)
	})
}

func TestAVolumeThatFailsRefusesAStrictBootAndLeavesAnotherToNova(t *testing.T) {
	for name, c := range map[string]struct {
		created func(*Volume)
		status  int
	}{
		"no room":  {func(v *Volume) { v.Status, v.Pool = "error", "" }, http.StatusConflict},
		"broken":   {func(v *Volume) { v.Status = "error" }, http.StatusServiceUnavailable},
		"too slow": {func(v *Volume) { v.Status = "downloading" }, http.StatusServiceUnavailable},
	} {
		for _, strict := range []bool{true, false} {
			run(t, name, func(t *testing.T, r *rig) {
				r.created = c.created
				made, err := r.make(t.Context(), strict)
				assert.Nil(t, made)
				if fault, _ := errors.AsType[*boot.Fault](err); strict {
					assert.Equal(t, c.status, fault.Status)
					assert.NotContains(t, fault.Message, "a@lvm")
				} else {
					require.NoError(t, err)
					assert.Equal(t, []scheduler.CreatedVolume{{Elsewhere: true}, {Volume: 1, Elsewhere: true}}, r.amended)
				}
				r.sweepFor(t, 10*time.Minute)
				for i := range r.volumes {
					r.volumes[i].Status = "available"
				}
				assert.Empty(t, r.sweepFor(t, time.Minute))
				assert.Empty(t, r.volumes)
			})
		}
	}
}

func TestWhenCinderIgnoresTheHint(t *testing.T) {
	for name, c := range map[string]struct {
		pool            string
		strict, refused bool
	}{"strict": {"b@lvm#p", true, true}, "best effort": {"b@lvm#p", false, false},
		"same host": {"a@lvm#other", true, false}} {
		run(t, name, func(t *testing.T, r *rig) {
			r.created = func(v *Volume) { v.Pool = c.pool }
			_, err := r.make(t.Context(), c.strict)
			assert.Equal(t, c.refused, errors.Is(err, errMisplaced))
			assert.Equal(t, c.refused, len(r.volumes) == 0)
			assert.True(t, c.refused || r.amended[0].Elsewhere)
		})
	}
}

func TestACrashAtAnyStepLeavesNoVolume(t *testing.T) {
	for steps, finished := 1, false; !finished; steps++ {
		run(t, "step", func(t *testing.T, r *rig) {
			left := steps
			r.step = func() error {
				if left--; left == 0 {
					runtime.Goexit()
				}
				return nil
			}
			var process sync.WaitGroup
			process.Go(func() { _, _ = r.make(t.Context(), true); finished = true })
			process.Wait()
			require.NotEmpty(t, r.volumes)
			assert.Empty(t, r.sweepFor(t, 5*time.Minute))
			assert.Empty(t, r.volumes)
		})
	}
}

func TestTheSweepRemovesOnlyWhatNoServerHasUsed(t *testing.T) {
	reserved, inUse := &Attachment{ServerID: "s", Reserved: true}, &Attachment{ServerID: "s"}
	for name, c := range map[string]struct {
		handedOver, discarded bool
		outcome               Outcome
		attachment            *Attachment
		changedAfter          time.Duration
		volumes, records      int
	}{
		"running":                     {handedOver: true, outcome: Launched, attachment: inUse, volumes: 2},
		"ran and was deleted":         {handedOver: true, outcome: Launched, volumes: 2},
		"building":                    {handedOver: true, outcome: Undecided, attachment: reserved, volumes: 2, records: 1},
		"failed":                      {handedOver: true, outcome: Failed, attachment: reserved},
		"failed, then used":           {handedOver: true, outcome: Failed, changedAfter: 10 * time.Minute, volumes: 2},
		"forgotten by Nova":           {handedOver: true, outcome: Unknown, volumes: 2},
		"no answer, running":          {outcome: Launched, attachment: inUse, volumes: 2},
		"no answer, failed":           {outcome: Failed, attachment: reserved},
		"no answer, refused":          {outcome: Unknown, attachment: reserved},
		"no answer, since detached":   {changedAfter: 5 * time.Second, volumes: 2},
		"discarded, but attached":     {discarded: true, outcome: Launched, attachment: inUse, volumes: 1},
		"discarded, attached to none": {discarded: true, attachment: &Attachment{}, volumes: 1},
	} {
		run(t, name, func(t *testing.T, r *rig) {
			made, err := r.make(t.Context(), true)
			require.NoError(t, err)
			time.Sleep(time.Second)
			if r.servers["s"] = (Server{Outcome: c.outcome, UpdatedAt: time.Now()}); c.attachment != nil {
				r.attach(*c.attachment)
			}
			if time.Sleep(c.changedAfter); c.changedAfter > 0 {
				r.volumes[0].UpdatedAt = time.Now()
			}
			if c.handedOver {
				made.HandOver(t.Context(), "s")
			} else if c.discarded {
				made.Discard(t.Context())
			}
			assert.Len(t, r.sweepFor(t, 5*time.Minute), c.records)
			assert.Len(t, r.volumes, c.volumes)
		})
	}
}

func TestAStoredRecordStillReads(t *testing.T) {
	stored, err := os.ReadFile("testdata/record-v1.json")
	require.NoError(t, err)
	var r record
	require.NoError(t, json.Unmarshal(stored, &r))
	written, err := json.Marshal(r)
	require.NoError(t, err)
	assert.JSONEq(t, string(stored), string(written))
}
