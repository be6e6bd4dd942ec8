package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/server"
	"github.com/berth/berth/internal/simulate/synthetic"
	"github.com/berth/berth/internal/simulate/trace"
)

func generateCommand() *cobra.Command {
	return group("generate", "Make up a trace or a cloud to simulate with", generateTraceCommand(), generateCloudCommand())
}

func generateTraceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "trace",
		Short:   "Print a synthetic trace of three days, as CSV",
		Example: "  berth generate trace --requests 20000 --seed 2 > trace.csv",
		Args:    cobra.NoArgs,
	}
	var spec trace.Spec
	cmd.Flags().IntVar(&spec.Requests, "requests", 5000, "Number of requests")
	cmd.Flags().IntVar(&spec.VolumePercent, "volume-percent", 30, "Share of the batches that want new volumes")
	cmd.Flags().Uint64Var(&spec.Seed, "seed", 1, "Equal seeds give equal traces")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := errors.Join(within("requests", spec.Requests, 1, trace.MaxRequests),
			within("volume-percent", spec.VolumePercent, 0, 100)); err != nil {
			return server.BadInput(err)
		}
		return trace.Generate(cmd.OutOrStdout(), spec)
	}
	return cmd
}

func generateCloudCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cloud",
		Short:   "Print an inventory of equal, empty hosts",
		Example: "  berth generate cloud --hosts 1000 --vcpus 48 --ram-gib 128 > cloud.json",
		Args:    cobra.NoArgs,
	}
	var shape synthetic.Shape
	flags := cmd.Flags()
	hosts := flags.Int("hosts", 40, "Number of hosts")
	flags.Int64Var(&shape.VCPUs, "vcpus", 32, "vCPUs of a host")
	flags.Int64Var(&shape.MemoryGB, "ram-gib", 128, "RAM of a host")
	flags.Int64Var(&shape.DiskGB, "disk-gb", 1000, "Disk of a host")
	flags.Int64Var(&shape.PoolGB, "pool-gb", 1000, "Size of a host's local pool, or 0 for none")
	flags.Float64Var(&shape.CPURatio, "cpu-ratio", 1, "CPU allocation ratio, or 0 to leave it to the configuration")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		const most = 100_000_000
		if err := errors.Join(
			within("hosts", *hosts, 1, 200_000), within("vcpus", shape.VCPUs, 1, most),
			within("ram-gib", shape.MemoryGB, 1, most),
			within("disk-gb", shape.DiskGB, 0, most), within("pool-gb", shape.PoolGB, 0, most),
			within("cpu-ratio", shape.CPURatio, 0, 1000),
		); err != nil {
			return server.BadInput(err)
		}
		return inventory.Write(cmd.OutOrStdout(), synthetic.Uniform(*hosts, shape))
	}
	return cmd
}

func within[N int | int64 | float64](flag string, value, least, most N) error {
	if value >= least && value <= most {
		return nil
	}
	return fmt.Errorf("--%s must be from %v to %v", flag, least, most)
}
