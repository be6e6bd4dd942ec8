package rollout_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
)

// fleet is a random cloud with every kind of obstacle, and what its operator expects of it.
type fleet struct {
	*rig
	*cloudState
	t              *rapid.T
	names, servers []string
	// home has the host of each server that starts beside its volume, and volumeOf that volume.
	home, volumeOf map[string]string
	// These are as the operator last set them.
	wantReason, wantStorage map[string]string
	wantStopped             map[string]bool

	budget int
	// failing is the host whose hook fails, if any.
	failing string

	judging sync.Mutex
	// inHook has the hosts whose hook runs.
	inHook map[string]bool
	hooks  int
	faults []string
}

func drawFleet(t *rapid.T) *fleet {
	f := &fleet{t: t, home: map[string]string{}, volumeOf: map[string]string{}, wantReason: map[string]string{}, inHook: map[string]bool{}}
	for i := range rapid.IntRange(3, 4).Draw(t, "hosts") {
		f.names = append(f.names, fmt.Sprint("h", i))
	}
	cloud := hosts(rapid.SampledFrom([]int{3072, 8192}).Draw(t, "memory"), f.names...) +
		"server_groups: [{id: near, policy: affinity}, {id: far, policy: anti-affinity}]\nvolumes:\n"
	on := rapid.SliceOfN(rapid.SampledFrom(f.names), 1, 5).Draw(t, "volumes")
	for i, host := range on {
		cloud += volume(fmt.Sprint("v", i), 1, host)
	}
	f.rig = newRig(t, cloud)
	f.cloudState, f.hook = f.likeOpenStack(), hookFunc(f.judgeHook)
	f.takes = time.Duration(rapid.IntRange(0, 8).Draw(t, "seconds to move")) * time.Second
	for i := range on {
		f.stuck[fmt.Sprint("v", i)] = rarely(t, "snapshot", 4)
	}
	f.boot()
	for i := range rapid.IntRange(1, 8).Draw(t, "servers") {
		f.drawServer(fmt.Sprint("s", i), on)
	}
	for _, host := range f.names {
		if rarely(t, "disabled", 6) {
			f.setHost(host, "bad memory")
			f.wantReason[host] = "bad memory"
		}
		if rarely(t, "storage disabled", 6) {
			f.disabledStorage[host] = "slow disk"
		}
	}
	f.wantStorage, f.wantStopped = maps.Clone(f.disabledStorage), maps.Clone(f.stopped)
	return f
}

func (f *fleet) drawServer(id string, volumesOn []string) {
	host := rapid.SampledFrom(f.names).Draw(f.t, "host")
	req := &scheduler.Request{InstanceIDs: []string{id}}
	req.Flavor = hoststate.Flavor{VCPUs: 1, MemoryMB: 1024}
	if at := rapid.IntRange(-2, len(volumesOn)-1).Draw(f.t, "volume"); at >= 0 {
		volume := fmt.Sprint("v", at)
		if req.Volumes = []hoststate.VolumeRequest{{ID: volume}}; !rarely(f.t, "remote", 5) {
			host = volumesOn[at]
		}
		if host == volumesOn[at] && rarely(f.t, "strict", 4) {
			req.Locality = hoststate.StrictLocal
		}
		if host == volumesOn[at] {
			f.home[id], f.volumeOf[id] = host, volume
		}
	}
	if group := rapid.SampledFrom([]string{"", "", "near", "far"}).Draw(f.t, "group"); group != "" {
		req.Hints = hoststate.Hints{hoststate.HintGroup: {group}}
	}
	req.Hosts = []string{host}
	if _, err := f.Scheduler.Schedule(context.Background(), req); err != nil {
		delete(f.home, id) // Its group or the host's memory forbids it.
		return
	}
	f.servers, f.stopped[id], f.stuck[id] = append(f.servers, id), rarely(f.t, "stopped", 5), rarely(f.t, "share", 7)
}

func (f *fleet) drawSpec() rollout.Spec {
	choice := func(label string, choices ...rollout.Choice) rollout.Choice {
		return rapid.SampledFrom(choices).Draw(f.t, label)
	}
	spec := maintain(1, someOf(f.names, 1, len(f.names)).Draw(f.t, "hosts to do")...)
	spec.SoleCopy = choice("sole_copy", rollout.Stop, rollout.Migrate, rollout.Shutdown, rollout.AcceptOutage)
	spec.Unmovable = choice("unmovable", rollout.Stop, rollout.Force, rollout.Shutdown, rollout.AcceptOutage)
	spec.Detached = choice("detached", rollout.Stop, rollout.Migrate, rollout.AcceptOutage)
	spec.MovesPerHost, spec.Choices = rapid.IntRange(1, 3).Draw(f.t, "moves"), map[string]rollout.Choice{}
	return spec
}

// judgeHook holds the cloud itself, not Berth's record of it, to the first rule.
func (f *fleet) judgeHook(ctx context.Context, call hookCall) error {
	f.judging.Lock()
	expect := func(holds bool, format string, args ...any) {
		if !holds {
			f.faults = append(f.faults, "the hook of "+call.Host+" ran, though "+fmt.Sprintf(format, args...))
		}
	}
	choice := map[string]rollout.Choice{}
	for _, left := range call.Left {
		choice[left.ID] = left.Choice
		expect(left.Kind != "server" || left.Choice != rollout.Shutdown || f.isStopped(left.ID), "%s is running", left.ID)
	}
	expect(!f.inHook[call.Host], "it was running")
	expect(!f.enabled(call.Host) && f.storageReason(call.Host) != "", "the host was in service")
	servers, _ := f.plain.Servers(ctx, call.Host)
	for _, server := range servers {
		expect(choice[server.ID] != "", "%s is on it", server.ID)
	}
	volumes, _ := f.plain.Volumes(ctx, call.Host)
	for _, v := range volumes {
		expect(choice[v.ID] != "", "%s is on it", v.ID)
	}
	f.inHook[call.Host], f.hooks = true, f.hooks+1
	expect(len(f.inHook) <= f.budget, "the budget was used")
	f.judging.Unlock()

	err := pause(ctx, 20*time.Second)
	f.judging.Lock()
	defer f.judging.Unlock()
	delete(f.inHook, call.Host)
	if f.failing == call.Host {
		return errors.Join(err, errors.New("exit status 1"))
	}
	return err
}

// disturb lets some time pass, and then does something that no rollout should mind.
func (f *fleet) disturb(id string) {
	ctx := context.Background()
	wait(time.Duration(rapid.IntRange(0, 15_000).Draw(f.t, "ms")) * time.Millisecond)
	outage := func(set func(down bool)) {
		set(true)
		wait(time.Duration(rapid.IntRange(1, 40).Draw(f.t, "seconds")) * time.Second)
		set(false)
	}
	switch rapid.IntRange(0, 5).Draw(f.t, "disturbance") {
	case 0:
		f.crash()
	case 1:
		f.failOver()
	case 2:
		outage(f.setStoreDown)
	case 3:
		outage(f.setDown)
	case 4:
		outage(func(paused bool) { _, _ = map[bool]steering{true: f.Pause, false: f.Resume}[paused](ctx, id) }) // It may have ended.
	}
}

func (f *fleet) finish(id string) rollout.Status {
	for began := time.Now(); !f.status(id).State.Ended(); wait(5 * time.Second) {
		require.Less(f.t, time.Since(began), 3*time.Hour, "it never ends: %+v", f.status(id))
	}
	f.judging.Lock()
	defer f.judging.Unlock()
	require.Empty(f.t, f.faults, "%+v", f.status(id))
	return f.status(id)
}

func (f *fleet) start(spec rollout.Spec) string {
	f.budget, spec.Approved = *spec.Budget, true
	status, err := f.Start(context.Background(), spec)
	require.NoError(f.t, err)
	return status.ID
}

// meddle is an operator who enables a host, boots on it, or starts a server, whatever Berth is doing.
func (f *fleet) meddle() {
	host := rapid.SampledFrom(f.names).Draw(f.t, "host")
	switch rapid.IntRange(0, 2).Draw(f.t, "by hand") {
	case 0:
		_ = f.do(func() { delete(f.disabledStorage, host) })
	case 1:
		_ = f.do(func() { clear(f.stopped) })
	default:
		f.setHost(host, "")
		req := &scheduler.Request{Hosts: []string{host}, InstanceIDs: []string{fmt.Sprint("s", len(f.servers), "-late")}}
		req.Flavor = hoststate.Flavor{VCPUs: 1, MemoryMB: 512}
		if _, err := f.Scheduler.Schedule(context.Background(), req); err == nil {
			f.servers = append(f.servers, req.InstanceIDs[0])
		}
	}
}

func histories(t *testing.T, play func(*fleet)) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) { rapid.SyncTest(t, func(t *rapid.T) { play(drawFleet(t)) }) })
}

func TestNoHistoryRunsAHookOnALiveHost(t *testing.T) {
	histories(t, func(f *fleet) {
		spec := f.drawSpec()
		spec.Budget, spec.MaxFailures = new(rapid.IntRange(1, 2).Draw(f.t, "budget")), new(9)
		f.remedy(&spec)
		id := f.start(spec)
		var backup map[string][]store.Change
		for range rapid.IntRange(1, 10).Draw(f.t, "events") {
			f.disturb(id)
			switch rapid.IntRange(0, 4).Draw(f.t, "and then") {
			case 0:
				backup = f.export()
			case 1:
				f.meddle()
			case 2: // Between two attempts of a hook.
				f.meddle()
				f.crash()
			}
		}
		if f.finish(id); backup == nil {
			return
		}
		f.meddle()
		hooks := f.hooks
		if paused := f.restore(backup); paused != nil {
			wait(time.Minute)
			require.Equal(f.t, hooks, f.hooks, "an imported rollout went on unasked")
			f.must(f.Resume, id)
		}
		f.finish(id)
	})
}

// remedy makes one of the choices that the plan offers for each problem, until it has none.
func (f *fleet) remedy(spec *rollout.Spec) *rollout.Plan {
	for round := 0; ; round++ {
		plan := f.plan(*spec)
		if len(plan.Problems) == 0 {
			return plan
		}
		for _, problem := range plan.Problems {
			require.NotEmpty(f.t, problem.Remedies, "%+v", problem)
			// A remedy on one host may be an obstacle on the next. The last one always helps.
			if spec.Choices[problem.ID] = rollout.AcceptOutage; round < 3 {
				spec.Choices[problem.ID] = rapid.SampledFrom(problem.Remedies).Draw(f.t, "remedy")
			}
		}
		require.Less(f.t, round, 10, "%+v", plan.Problems)
	}
}

func TestNoHistoryMakesAPlanUntrue(t *testing.T) {
	histories(t, func(f *fleet) {
		spec := f.drawSpec()
		plan := f.plan(spec)
		if !rarely(f.t, "ignore the plan", 4) {
			plan = f.remedy(&spec)
		}
		id := f.start(spec)
		for range rapid.IntRange(0, 6).Draw(f.t, "events") {
			f.disturb(id)
		}
		status := f.finish(id)
		require.Equal(f.t, len(plan.Problems) == 0, status.State == rollout.Succeeded, "%+v\n%+v", plan, status)
		for _, host := range status.Hosts {
			require.Equal(f.t, host.Step == rollout.StepFailed, len(plan.Problems) > 0 && plan.Problems[0].Host == host.Name,
				"%+v\n%+v", plan, status)
		}
	})
}

func TestEveryHistoryLeavesThingsAsTheOperatorHadThem(t *testing.T) {
	histories(t, func(f *fleet) {
		spec := f.drawSpec()
		spec.Action = rapid.SampledFrom([]rollout.Action{rollout.Maintain, rollout.Maintain, rollout.Drain}).Draw(f.t, "action")
		spec.Budget = new(rapid.IntRange(1, 2).Draw(f.t, "budget"))
		if !rarely(f.t, "ignore the plan", 4) {
			f.remedy(&spec)
		}
		if rarely(f.t, "a hook fails", 4) {
			f.failing = spec.Hosts[0]
		}
		id := f.start(spec)
		for range rapid.IntRange(0, 6).Draw(f.t, "events") {
			f.disturb(id)
			if host := rapid.SampledFrom(f.names).Draw(f.t, "host"); rarely(f.t, "disable by hand", 6) {
				f.setHost(host, "a loose cable")
				f.wantReason[host] = "a loose cable"
			} else if rarely(f.t, "cancel", 9) {
				_, _ = f.Cancel(context.Background(), id) // It may have ended.
			}
		}
		status := f.finish(id)
		if spec.Action == rollout.Drain || f.failing != "" {
			restore := f.start(rollout.Spec{Action: rollout.Restore, Hosts: spec.Hosts, Budget: spec.Budget})
			f.disturb(restore)
			require.Equal(f.t, rollout.Succeeded, f.finish(restore).State)
		}
		f.checkAsBefore(status)
	})
}

func (f *fleet) checkAsBefore(status rollout.Status) {
	for _, host := range f.names {
		require.Equal(f.t, []string{f.wantReason[host], f.wantStorage[host]},
			[]string{f.reason(host), f.storageReason(host)}, "%s: %+v", host, status)
	}
	list, err := f.List(context.Background())
	require.NoError(f.t, err)
	said := fmt.Sprint(status, f.status(list[0].ID))
	for _, id := range f.servers {
		require.Equal(f.t, f.wantStopped[id], f.isStopped(id), "%s: %s", id, said)
		require.Contains(f.t, f.names, f.where(id), "%s is on one host", id)
		if f.home[id] == "" || f.where(id) == f.home[id] {
			continue
		}
		v, err := f.inv.Volume(context.Background(), f.volumeOf[id])
		require.NoError(f.t, err)
		if v.Host == f.home[id]+"@lvm#p" && !strings.Contains(said, "volume "+v.ID+" from") {
			require.Contains(f.t, said, id+" stays away from its data")
		}
	}
}
