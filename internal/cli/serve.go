package cli

import (
	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/server"
	"github.com/berth/berth/internal/support/texts"
)

func serveCommand(build Build) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the placement service",
		Long: `Run the placement service.

Host state comes from an inventory file, from the OpenStack cloud that
--os-cloud or the OS_* variables name, or from the Kubernetes cluster that
--kubeconfig names. With none, Berth serves a built-in demo cloud from memory.

SIGHUP reloads the filters, the weighers, the host map, the rollout hooks, the
log level and the TLS certificate; other settings need a restart.
SIGTERM and SIGINT let requests finish, then exit.`,
		Example: `  berth serve
  berth serve --inventory cloud.yaml --data-dir /var/lib/berth
  berth serve --os-cloud prod --config /etc/nova/nova.conf --config /etc/berth/berth.yaml`,
		Args: cobra.NoArgs,
	}
	settings := newLoader(cmd, build, "listen", "inventory", "os-cloud", "kubeconfig", "data-dir", "etcd")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return server.Serve(cmd.Context(), settings.load, texts.Escaping(cmd.ErrOrStderr()), build.version().Version)
	}
	return cmd
}
