package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// The reasons that Berth gives for disabling a service. It enables none that has another.
const (
	ReasonRollout = "berth: host rollout"
	ReasonDrained = "berth: drained"
)

// disable closes the machine for new servers and volumes, and succeeds once the host state shows that.
// A service that an operator has disabled keeps its reason.
func (w *worker) disable(ctx context.Context, reason string) (lagging error) {
	for _, host := range w.it.Hosts {
		services, err := w.Cloud.Services(ctx, host)
		if err != nil {
			return err
		}
		if len(services) == 0 && w.it.of.Spec.Action != Add {
			return fmt.Errorf("the cloud has no compute service on %s", host)
		}
		for _, service := range services {
			if service.Enabled || service.Reason == ReasonRollout && reason != ReasonRollout {
				service.Enabled, service.Reason = false, reason
				if err := w.Cloud.SetService(ctx, service); err != nil {
					return err
				}
			}
		}
		if state, err := w.host(host); err != nil || state.enabled {
			lagging = cmp.Or(err, fmt.Errorf("the cloud does not report %s as disabled yet", host))
		}
	}
	return lagging
}

// mayEnable reports whether it is for this item to enable a disabled service. compute is that of its host.
func (it *item) mayEnable(service, compute Service) bool {
	wasEnabled := slices.Contains(it.WasEnabled, service.Host)
	switch action := it.of.Spec.Action; {
	case it.Ending != "" && !wasEnabled && disabledByBerth(compute):
		return false // An earlier rollout left it so, and this one has not mended it.
	case action == Add && it.Ending == "" && !service.Storage:
		return true
	case wasEnabled && !it.GivesReason && !service.Storage:
		return true
	default:
		return service.Reason == ReasonRollout || service.Reason == ReasonDrained && action == Restore
	}
}

func disabledByBerth(s Service) bool {
	return !s.Enabled && (s.Reason == ReasonRollout || s.Reason == ReasonDrained)
}

// enable undoes disable, and succeeds once the host state shows that. It returns the compute services that stay disabled.
func (w *worker) enable(ctx context.Context) (disabled []Service, lagging error) {
	for _, id := range slices.Clone(w.it.Enabling) {
		if err := w.enableService(ctx, Service{ID: id, Storage: true, Enabled: true}); err != nil {
			return nil, err
		}
	}
	for _, host := range w.it.Hosts {
		services, err := w.Cloud.Services(ctx, host)
		if err != nil {
			return nil, err
		}
		// The compute service goes last, as its state decides about the others.
		for i, service := range slices.Backward(services) {
			if !service.Enabled && w.it.mayEnable(service, services[0]) {
				services[i].Enabled, services[i].Reason = true, ""
				if err := w.enableService(ctx, services[i]); err != nil {
					return nil, err
				}
			}
		}
		switch state, err := w.host(host); {
		case err != nil:
			return nil, err
		case len(services) == 0:
		case !services[0].Enabled:
			disabled = append(disabled, services[0])
		case !state.enabled:
			lagging = fmt.Errorf("the cloud does not report %s as enabled yet", host)
		case !state.hasPools && slices.Contains(w.it.HadPools, host) && slices.ContainsFunc(services, takesVolumes):
			lagging = fmt.Errorf("the cloud does not report the pools of %s yet", host)
		}
	}
	return disabled, lagging
}

// enableService first stores which volume service it is at, since that may lose Berth's reason before it is enabled.
func (w *worker) enableService(ctx context.Context, s Service) error {
	if !s.Storage {
		return w.Cloud.SetService(ctx, s)
	}
	others := slices.DeleteFunc(slices.Clone(w.it.Enabling), func(id string) bool { return id == s.ID })
	if !w.record(ctx, func(time.Time) { w.it.Enabling = append(others, s.ID); w.it.markDirty() }) {
		return ctx.Err()
	}
	if err := w.Cloud.SetService(ctx, s); err != nil {
		return err
	}
	w.record(ctx, func(time.Time) { w.it.Enabling = others; w.it.markDirty() })
	return ctx.Err()
}

func takesVolumes(s Service) bool { return s.Storage && s.Enabled }

func describeService(disabled []Service) string {
	if len(disabled) == 0 {
		return "is in service"
	}
	return "stays disabled: " + cmp.Or(disabled[0].Reason, "it was so before, with no reason given")
}

// resolve waits for the machine to be back, and enables it.
func (w *worker) resolve(ctx context.Context) {
	it := w.it
	heartbeats, providers := map[string]string{}, map[string]string{}
	var disabled []Service
	err := w.retry(ctx, w.ResolveTimeout, func(ctx context.Context) (err error) {
		for _, name := range it.Hosts {
			var missing error
			providers[name], missing = w.heardFrom(ctx, name, heartbeats)
			err = errors.Join(err, missing)
		}
		if err == nil {
			disabled, err = w.enable(ctx)
		}
		return err
	})
	w.conclude(ctx, err, func(now time.Time) {
		for i := range it.Hooks {
			it.Hooks[i].ProviderID = providers[it.Hooks[i].Host]
		}
		switch {
		case err != nil:
			it.leaveOut(StepFailed, now, err.Error())
		case it.of.Spec.Action == Add:
			it.finish(now, describeService(disabled))
		default:
			it.enter(Returning, now, "is up, and %s", describeService(disabled))
		}
	})
}

// heardFrom returns a host's provider once each of its services has reported since the step began.
// A cloud goes on calling a host up for a while after it has gone down.
func (w *worker) heardFrom(
	ctx context.Context, name string, heartbeats map[string]string,
) (providerID string, silent error) {
	host, err := w.host(name)
	if err != nil || !w.Scheduler.Status().Live {
		return host.providerID, err
	}
	services, err := w.Cloud.Services(ctx, name)
	if err != nil {
		return "", err
	}
	for _, service := range slices.Backward(services) {
		if _, taken := heartbeats[service.ID]; !taken {
			heartbeats[service.ID] = service.Heartbeat
		}
		switch {
		case service.Heartbeat != heartbeats[service.ID]:
		case !service.Storage:
			silent = fmt.Errorf("%s has not reported since its outage", name)
		case slices.Contains(w.it.HadPools, name) && (service.Enabled || disabledByBerth(service)):
			silent = fmt.Errorf("the volume service %s has not reported since the outage", service.ID)
		}
	}
	if silent == nil && (len(services) == 0 || !host.up || host.providerID == "") {
		silent = fmt.Errorf("the cloud does not report %s as up, with a provider", name)
	}
	if silent != nil {
		return "", silent
	}
	return host.providerID, nil
}
