package app

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
)

func serveCommand(plugins Plugins) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the placement service",
		Long: `Run the placement service.

Host state comes from an inventory file, from the OpenStack cloud that
--os-cloud or the OS_* variables name, or from the Kubernetes cluster that
--kubeconfig names. With none, Berth serves a built-in demo cloud from memory.

SIGHUP reloads the filters, the weighers, the log level and the TLS certificate.
SIGTERM and SIGINT let requests finish, then exit.`,
		Example: `  berth serve
  berth serve --inventory cloud.yaml --data-dir /var/lib/berth
  berth serve --os-cloud prod --config /etc/nova/nova.conf --config /etc/berth/berth.yaml`,
		Args: cobra.NoArgs,
	}
	settings := newLoader(cmd, plugins, "listen", "inventory", "os-cloud", "kubeconfig", "data-dir", "etcd")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return serve(cmd, settings) }
	return cmd
}

func serve(cmd *cobra.Command, loader *loader) (err error) {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.

	first, err := loader.load()
	if err != nil {
		return err
	}
	log, setLevel := newLogger(cmd.ErrOrStderr(), first.config.Log)
	slog.SetDefault(log)
	front, err := listen(first.config, log)
	if err != nil {
		return err
	}
	defer front.socket.Close()
	logSettings(log, "configuration loaded", first)

	s := newService(first.config, log)
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.assemble(first.chain); err != nil {
		return err
	}
	s.onReload(func(next *settings) { setLevel(next.config.Log) })
	s.background("reload", func(ctx context.Context) error { return s.reloadOn(ctx, hangups, loader, front) })
	return s.run(ctx, front)
}

func logSettings(log *slog.Logger, message string, loaded *settings) {
	for _, warning := range loaded.warnings {
		log.Warn(warning)
	}
	log.Info(message, "filters", strings.Join(loaded.filterNames(), ","), "weighers", strings.Join(loaded.weigherNames(), ","))
	for _, left := range loaded.chain.LeftToNova {
		log.Info("left to Nova", "name", left.Name, "how", left.Why)
	}
}

// run serves until ctx ends or a worker fails. Each layer then stops before the
// one that it relies on: requests, workers, and last the committer of claims.
func (s *service) run(ctx context.Context, front *listener) error {
	ctx, fail := context.WithCancel(ctx)
	defer fail()
	committer := startWorkers(fail, worker{"claims", s.scheduler.Run})
	workers := startWorkers(fail, s.workers...)
	if s.inventory != nil {
		s.awaitReady(ctx)
		runtime.GC() // Loading leaves much garbage, which the first callers should not wait on.
		api.Rehearse(ctx, s.scheduler.Probe)
	}
	front.Handler = s.routes
	server := startWorkers(fail, worker{"HTTP", func(context.Context) error {
		if err := front.serve(); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	}})
	s.log.Info("serving", "url", front.url(), "source", kindOf(s.config), "version", buildVersion().Version)

	<-ctx.Done()
	s.log.Info("shutting down")
	close(s.draining)
	err := errors.Join(s.drain(front), s.stop(server, workers, committer))
	s.log.Info("stopped")
	return err
}

// awaitReady spares a file's first callers a 503, as it is ready within moments.
// If the store is slow, the probes must still be answered.
func (s *service) awaitReady(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_ = s.scheduler.WaitReady(ctx) // /readyz tells.
}

func (s *service) drain(front *listener) error {
	ctx, cancel := context.WithTimeout(context.Background(), s.config.Server.ShutdownTimeout)
	defer cancel()
	if front.Shutdown(ctx) == nil {
		return nil
	}
	s.log.Warn("requests were still in progress after server.shutdown_timeout, and were cut off")
	return front.Close()
}

func (s *service) stop(groups ...*workerGroup) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), max(s.config.Server.ShutdownTimeout, answerGrace))
	defer cancel()
	for _, c := range groups {
		err = errors.Join(err, c.stop(ctx))
	}
	return err
}
