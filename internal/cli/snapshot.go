package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/server"
)

func snapshotCommand(build Build) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot [FILE]",
		Short: "Write a live cloud as an inventory file",
		Long: `Read OpenStack or Kubernetes once, and write it as an inventory in JSON, for
the commands that take --inventory. FILE is replaced only by a whole snapshot
that loads again. Without it, the snapshot goes to standard output.`,
		Example: `  berth snapshot --os-cloud prod cloud.json
  berth schedule --inventory cloud.json --config nova.conf --request boot.json --explain`,
		Args: cobra.MaximumNArgs(1),
	}
	loader := newLoader(cmd, build, "os-cloud", "kubeconfig")
	timeout := cmd.Flags().Duration("timeout", 10*time.Minute, "Longest time for the whole read")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		loaded, err := loader.loadAndWarn()
		if err != nil {
			return err
		}
		write := func(content func(io.Writer) error) error { return content(cmd.OutOrStdout()) }
		if len(args) == 1 && args[0] != "-" {
			file, err := newOutputFile(args[0], 0o600) // It tells of every project's servers and volumes.
			if err != nil {
				return err
			}
			write = file.write
		}
		contents, err := readLive(cmd, loaded.Config, *timeout)
		if err != nil {
			return err
		}
		return saveSnapshot(cmd, contents, write)
	}
	return cmd
}

func readLive(cmd *cobra.Command, cfg *config.Config, timeout time.Duration) (*inventory.Contents, error) {
	ctx, cancel := context.WithTimeoutCause(cmd.Context(), timeout, fmt.Errorf("--timeout of %s has passed", timeout))
	defer cancel()
	began := time.Now()
	defer showProgress(cmd.ErrOrStderr(), func() string {
		return fmt.Sprint("Reading the cloud, ", time.Since(began).Round(time.Second))
	})()

	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	return server.ReadLive(ctx, cfg, log)
}

func saveSnapshot(cmd *cobra.Command, live *inventory.Contents, write func(func(io.Writer) error) error) error {
	var text bytes.Buffer
	if err := inventory.Write(&text, live); err != nil {
		return err
	}
	saved, err := inventory.Parse("the snapshot", text.Bytes())
	if err != nil {
		return fmt.Errorf("nothing is written, because it would not load: %w", err)
	}
	if err := write(func(w io.Writer) error { _, err := text.WriteTo(w); return err }); err != nil {
		return err
	}
	printWarnings(cmd, losses(live, &saved.Contents))
	fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %d hosts, %d servers, %d pools and %d volumes.\n",
		len(live.Cloud.Hosts), len(live.Servers), len(live.Cloud.Pools), len(live.Volumes))
	return nil
}

// losses tells where decisions on the file may differ from those on the cloud.
func losses(live, saved *inventory.Contents) (warnings []string) {
	for i := range live.Cloud.Pools {
		pool := &live.Cloud.Pools[i]
		if was, is := pool.Room(false), saved.Cloud.Pools[i].Room(false); max(was.GB, 0) != max(is.GB, 0) {
			warnings = append(warnings, fmt.Sprintf(
				"pool %s reports a figure that is out of range; its room is %s, and %s in the file", pool.Name, was, is))
		}
	}
	hidden := 0
	for i := range live.Volumes {
		if live.Volumes[i].HostHidden {
			hidden++
		}
	}
	if hidden > 0 {
		warnings = append(warnings,
			fmt.Sprintf("the account may not see the hosts of %d volumes, so the file has them as not placed", hidden))
	}
	return warnings
}
