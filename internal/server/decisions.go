package server

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
)

// lastSaveTimeout is how long shutdown waits for the last decisions to be stored.
const lastSaveTimeout = 3 * time.Second

// addDecisions records decisions and serves them. It goes before addNova.
func addDecisions(s *service) error {
	cfg := s.config.Decisions
	options := decisions.Options{
		Keep: cfg.Keep, MaxBytes: cfg.MaxMB << 20, MaxAge: cfg.MaxAge, Recorded: s.countCauses(), Logger: s.log,
	}
	if cfg.Keep > 0 && !inMemory(s.config) {
		options.Store = s.openDecisionStore()
	}
	if len(s.config.Store.EtcdEndpoints) > 0 {
		options.BytesPerHour = cfg.EtcdMBPerHour << 20
	}
	s.decisions = decisions.New(options)
	if options.Store != nil {
		s.background("decisions", s.decisions.Run)
		s.onClose(s.saveLastDecisions)
	}
	s.observe(s.decisions.Add)
	s.addDecisionGauges()
	explainer := s.explainer()
	api.Decisions{Log: s.decisions, Names: explainer.Names}.Mount(s.routes)
	api.Explanations{Explainer: explainer}.Mount(s.routes)
	return nil
}

// openDecisionStore returns a store beside that of the claims, so that writing decisions never holds up a
// claim, and backups stay small. Berth can place without it, so a failure only shows in each answer.
func (s *service) openDecisionStore() store.Tables {
	cfg := *s.config
	cfg.Store.DataDir = filepath.Join(cfg.Store.DataDir, "decisions")
	cfg.Store.EtcdPrefix = strings.TrimSuffix(cfg.Store.EtcdPrefix, "/") + "/decision-log"
	lazy := &lazyStore{open: func(ctx context.Context) (store.Store, error) {
		opened, err := OpenDurable(ctx, &cfg, true, s.log)
		if errors.Is(err, store.ErrDamaged) { // Its advice is for the store of the claims.
			err = fmt.Errorf("%w; this one has only decisions, so no claim is lost and no backup is needed", err)
		}
		return opened, err
	}}
	s.onClose(lazy.close)
	return lazy
}

func (s *service) saveLastDecisions() error {
	if s.decisions.Stats().Unsaved == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), lastSaveTimeout)
	defer cancel()
	err := s.decisions.Save(ctx)
	if unsaved := s.decisions.Stats().Unsaved; unsaved > 0 {
		s.log.Warn("some decisions were not stored, and are lost", "decisions", unsaved, "error", err)
	}
	return nil
}

// countCauses labels by plugin or error code, and never by message, so that there are few series.
func (s *service) countCauses() func(*decisions.Record) {
	refusals := s.counterBy("cause", "berth_refusals_total",
		"Requests that were not placed, by the filter that removed the last host, or the error's code.",
		string(scheduler.NoValidHost))
	differences := s.counterBy("cause", "berth_shadow_differences_total",
		"Servers on which Berth would have differed from Nova, by the filter or weigher behind it.",
		string(scheduler.NoValidHost))
	return func(r *decisions.Record) {
		switch {
		case r.Shadow != nil && r.Shadow.Cause != "":
			differences(r.Shadow.Cause)
		case r.Outcome != decisions.Placed && !r.Request.DryRun:
			refusals(r.Culprit())
		}
	}
}

func (s *service) addDecisionGauges() {
	stats := s.decisions.Stats
	s.metrics.Gauge("berth_decision_log_records", "Decisions that are kept.",
		func() float64 { return float64(stats().Kept) })
	s.metrics.Gauge("berth_decision_log_bytes", "Size of the decisions that are kept.",
		func() float64 { return float64(stats().Bytes) })
	s.metrics.Gauge("berth_decision_log_unsaved", "Decisions that wait to be stored.",
		func() float64 { return float64(stats().Unsaved) })
	s.metrics.Counter("berth_decision_log_lost_total", "Decisions that were dropped before they were stored.",
		func() uint64 { return stats().Lost })
	s.metrics.Counter("berth_decision_log_failures_total", "Failed attempts to read or write the store of decisions.",
		func() uint64 { return stats().Failures })
}
