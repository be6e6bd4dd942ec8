package simulate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/simulate/trace"
)

const (
	maxSamples  = 250
	maxWarnings = 20
)

// replay is the state of one policy's run through a trace.
type replay struct {
	Result
	scheduler *scheduler.Scheduler
	requests  []trace.Request
	sizes     []sizeShare

	// departures lists the requests that are still to leave, by position, soonest first.
	departures []int
	// hostOf has, by request, the host's name, or "" if it was refused.
	hostOf []string
	// instancesOn counts the trace's instances on each host that was usable and empty at the start.
	instancesOn map[string]int
	hostsInUse  int
	// vcpus and memoryMB are what the trace's instances hold now.
	vcpus, memoryMB int64
}

func (s *Simulation) replay(ctx context.Context, policy Policy, sizes []sizeShare) (*Result, error) {
	requests, chain := s.Trace.Requests, *policy.Chain
	chain.MaxAttempts = 1 // No build fails, so finding alternates would only take time.
	chain.SkipExplanations = true
	r := &replay{
		Result: Result{Policy: policy.Name, Requests: len(requests), RefusedBy: map[string]int{}},
		scheduler: scheduler.New(scheduler.Options{
			Chain: &chain, Catalog: s.Cloud, Settings: policy.Settings, Ephemeral: true,
		}),
		requests: requests, sizes: sizes, departures: departures(requests), hostOf: make([]string, len(requests)),
		instancesOn: map[string]int{},
	}
	if err := cmp.Or(s.Cloud.Run(ctx, r.scheduler), r.scheduler.View(r.findEmptyHosts)); err != nil {
		return nil, err
	}
	next := 0
	for _, at := range sampleTimes(requests[0].Arrival, requests[len(requests)-1].Arrival) {
		for ; next < len(requests) && requests[next].Arrival <= at; next++ {
			if err := r.arrive(ctx, next); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", s.Trace.Name, requests[next].Line, err)
			}
			s.done.Add(1)
		}
		if err := r.departUntil(ctx, at); err != nil {
			return nil, err
		}
		sample, err := r.sample(at)
		if err != nil {
			return nil, err
		}
		r.Timeline = append(r.Timeline, sample)
	}
	r.average()
	return new(r.Result), nil
}

func sampleTimes(first, last int64) []int64 {
	times := make([]int64, maxSamples)
	for i := range times {
		times[i] = first + (last-first)*int64(i)/(maxSamples-1)
	}
	return slices.Compact(times)
}

func end(request *trace.Request) int64 { return request.Arrival + request.Lifetime }

func departures(requests []trace.Request) (order []int) {
	for i := range requests {
		if requests[i].Lifetime != trace.Forever {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(end(&requests[a]), end(&requests[b])), a-b) })
	return order
}

func instanceID(position int) string { return "simulated:" + strconv.Itoa(position) }

func (r *replay) findEmptyHosts(s *hoststate.Snapshot) {
	for h := range s.Hosts() {
		if usable(h) && inUse(h) {
			r.hostsInUse++
		} else if usable(h) {
			r.instancesOn[h.Name] = 0
		}
	}
	r.PeakHostsInUse = r.hostsInUse
}

// countInstance counts the instance of a request as it arrives (change is 1) or leaves (-1).
func (r *replay) countInstance(position, change int) {
	r.vcpus += int64(change) * r.requests[position].VCPUs
	r.memoryMB += int64(change) * r.requests[position].MemoryMB
	r.PeakVCPUs, r.PeakMemoryMB = max(r.PeakVCPUs, r.vcpus), max(r.PeakMemoryMB, r.memoryMB)
	host := r.hostOf[position]
	if before, tracked := r.instancesOn[host]; tracked {
		r.instancesOn[host] += change
		if before == 0 || before+change == 0 {
			r.hostsInUse += change
			r.PeakHostsInUse = max(r.PeakHostsInUse, r.hostsInUse)
		}
	}
}

func (r *replay) departUntil(ctx context.Context, now int64) error {
	for ; len(r.departures) > 0 && end(&r.requests[r.departures[0]]) <= now; r.departures = r.departures[1:] {
		if position := r.departures[0]; r.hostOf[position] != "" {
			if err := r.scheduler.Release(ctx, instanceID(position)); err != nil {
				return err
			}
			r.countInstance(position, -1)
		}
	}
	return nil
}

func (r *replay) arrive(ctx context.Context, position int) error {
	request := &r.requests[position]
	if err := r.departUntil(ctx, request.Arrival); err != nil {
		return err
	}
	decision, err := r.scheduler.Schedule(ctx, schedulerRequest(request, instanceID(position)))
	if refusal, is := errors.AsType[*scheduler.Error](err); is && refusal.Code == scheduler.NoValidHost {
		return r.refuse(request, refusal)
	} else if err != nil {
		return err
	}
	r.noteWarnings(decision)
	placement := &decision.Placements[0]
	r.Placed++
	r.hostOf[position] = placement.Host
	r.countInstance(position, 1)
	if placement.Local != nil {
		r.WithVolumes++
		if *placement.Local {
			r.Local++
		}
	}
	return nil
}

// schedulerRequest leaves out the lifetime, which no real scheduler knows.
func schedulerRequest(request *trace.Request, id string) *scheduler.Request {
	asked := &scheduler.Request{InstanceIDs: []string{id}}
	asked.Flavor = hoststate.Flavor{VCPUs: request.VCPUs, MemoryMB: request.MemoryMB, RootGB: request.DiskGB}
	if v := request.Volume; v != nil {
		asked.Volumes = []hoststate.VolumeRequest{{
			ID: v.ID, SizeGB: float64(v.SizeGB), TypeName: v.Type, Locality: v.Locality,
		}}
	}
	return asked
}

func (r *replay) refuse(request *trace.Request, refusal *scheduler.Error) error {
	r.noteWarnings(refusal.Decision)
	r.Refused++
	r.RefusedVCPUs += request.VCPUs
	r.RefusedMemoryMB += request.MemoryMB
	for _, count := range refusal.Decision.Filters {
		if count.In > 0 && count.Out == 0 {
			r.RefusedBy[count.Name]++
		}
	}
	if r.FirstRefusal != nil {
		return nil
	}
	sample, err := r.sample(request.Arrival)
	r.FirstRefusal = &Refusal{Line: request.Line, Reason: refusal.Message, Sample: sample}
	return err
}

func (r *replay) noteWarnings(decision *scheduler.Decision) {
	note := func(warning string) {
		if len(r.Warnings) < maxWarnings && !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
	for _, warning := range decision.Warnings {
		note(warning)
	}
	for _, left := range decision.Delegated {
		note(left.Name + " is not simulated: " + left.Why)
	}
}

func (r *replay) sample(at int64) (sample Sample, err error) {
	err = r.scheduler.View(func(s *hoststate.Snapshot) { sample = measure(s, r.sizes) })
	sample.At, sample.RefusedVCPUs, sample.WithVolumes, sample.Local = at, r.RefusedVCPUs, r.WithVolumes, r.Local
	return sample, err
}
