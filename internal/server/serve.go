// Package server wires the parts of Berth together, and runs them as a service.
package server

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/berth/berth/api"
)

// Serve runs the service until ctx ends or a signal comes. It calls load again on each SIGHUP.
func Serve(ctx context.Context, load func() (*Settings, error), logTo io.Writer, version string) (err error) {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.

	first, err := load()
	if err != nil {
		return err
	}
	// Unless it is caught, SIGPIPE ends a process whose log has lost its reader. Hooks would inherit an ignored one.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	lines := newLogQueue()
	log, setLevel := newLogger(lines, first.Config.Log)
	go lines.run(logTo, func(dropped uint64) {
		log.Error("log lines were dropped, as they were not read", "lines", dropped)
	})
	defer lines.close()
	slog.SetDefault(log)
	httpServer, err := listen(first.Config, log)
	if err != nil {
		return err
	}
	defer httpServer.socket.Close()
	logSettings(log, "configuration loaded", first)

	s := newService(first.Config, log)
	defer func() { err = errors.Join(err, s.close()) }()
	s.metrics.Counter("berth_log_lines_dropped_total", "Log lines that the log's reader did not take.",
		lines.dropped.Load)
	if err := s.assemble(first.Chain, &httpServer.toReplicas); err != nil {
		return err
	}
	s.onReload(func(next *Settings) { setLevel(next.Config.Log) })
	s.background("reload", func(ctx context.Context) error { return s.reloadOn(ctx, hangups, load, httpServer) })
	return s.run(ctx, httpServer, version)
}

func logSettings(log *slog.Logger, message string, loaded *Settings) {
	for _, warning := range loaded.Warnings {
		log.Warn(warning)
	}
	log.Info(message, "filters", strings.Join(loaded.FilterNames(), ","),
		"weighers", strings.Join(loaded.WeigherNames(), ","))
	if kind := kindOf(loaded.Config); kind == fromDemo || kind == fromKubernetes {
		return // They have no Nova. An inventory may be a snapshot of a cloud that has.
	}
	for _, left := range loaded.Chain.LeftToNova {
		log.Info("left to Nova", "name", left.Name, "how", left.Why)
	}
}

// run serves until ctx ends or a worker fails. Each layer then stops before the
// one that it relies on: requests, workers, and last the committer of claims.
func (s *service) run(ctx context.Context, httpServer *listener, version string) error {
	ctx, fail := context.WithCancel(ctx)
	defer fail()
	committer := startWorkers(fail, worker{"claims", s.scheduler.Run})
	workers := startWorkers(fail, s.workers...)
	if s.inventory != nil {
		s.awaitReady(ctx)
		runtime.GC() // Loading leaves much garbage, which the first callers should not wait on.
		api.Rehearse(ctx, s.scheduler.Probe)
	}
	httpServer.Handler = s.routes
	requests := startWorkers(fail, worker{"HTTP", func(context.Context) error {
		if err := httpServer.serve(); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	}})
	doors := startWorkers(fail, s.doors...)
	s.log.Info("serving", "url", httpServer.url(), "source", kindOf(s.config), "version", version)

	<-ctx.Done()
	s.log.Info("shutting down")
	close(s.draining)
	doors.cancel()
	err := errors.Join(s.drain(httpServer), s.stop(requests, doors, workers, committer))
	s.log.Info("stopped")
	return err
}

// awaitReady delays serving an inventory file until it is loaded, so that the first callers get no 503.
// It gives up if the store is slow, as the probes must still be answered.
func (s *service) awaitReady(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_ = s.scheduler.WaitReady(ctx) // /readyz tells.
}

func (s *service) drain(httpServer *listener) error {
	ctx, cancel := context.WithTimeout(context.Background(), s.config.Server.ShutdownTimeout)
	defer cancel()
	if httpServer.Shutdown(ctx) == nil {
		return nil
	}
	s.log.Warn("requests were still in progress after server.shutdown_timeout, and were cut off")
	return httpServer.Close()
}

func (s *service) stop(groups ...*workerGroup) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), max(s.config.Server.ShutdownTimeout, answerGrace))
	defer cancel()
	for _, group := range groups {
		err = errors.Join(err, group.stop(ctx))
	}
	return err
}
