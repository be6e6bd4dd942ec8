package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/server"
	"github.com/berth/berth/internal/store"
)

func storeCommand() *cobra.Command {
	return group("store", "Back up, restore and move the durable state", exportCommand(), importCommand())
}

// storeFlags name the store that a command opens by itself.
type storeFlags struct{ *loader }

func newStoreFlags(cmd *cobra.Command) storeFlags {
	return storeFlags{newLoader(cmd, Build{}, "data-dir", "etcd")}
}

func (f storeFlags) with(create bool, use func(store.Store) error) error {
	cfg, _, err := config.Load(f.files, f.cmd.Flags())
	if err != nil {
		return server.BadInput(err)
	}
	opened, err := server.OpenDurable(f.cmd.Context(), cfg, create, slog.Default())
	if err != nil {
		return err
	}
	return errors.Join(use(opened), opened.Close())
}

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export FILE", Short: "Write the whole store to a new file, or to standard output for -",
		Args: cobra.ExactArgs(1),
		Example: `  berth store export backup.jsonl --url http://127.0.0.1:8780   # from a running Berth
  berth store export backup.jsonl --data-dir /var/lib/berth     # from a stopped one
  berth store export backup.jsonl --etcd https://etcd1:2379`,
	}
	local, berth := newStoreFlags(cmd), newRemote(cmd)
	cmd.Flags().Lookup("url").Usage = "Ask the Berth at this address, instead of opening the store"
	cmd.MarkFlagsMutuallyExclusive("url", "data-dir", "etcd")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var data bytes.Buffer
		var err error
		if berth.url != "" {
			err = berth.call(cmd.Context(), http.MethodGet, "/v1/store/export", nil, &data)
		} else {
			if os.Getenv("BERTH_URL") != "" {
				printWarnings(cmd, []string{"BERTH_URL is ignored, and the store is opened directly; " +
					"to export from a running Berth, give --url"})
			}
			err = local.with(false, func(from store.Store) error {
				tables, err := from.Dump(cmd.Context())
				if err != nil {
					return err
				}
				return store.WriteExport(&data, tables)
			})
		}
		if errors.Is(err, store.ErrInUse) {
			return fmt.Errorf("%w; give --url to export through that one", err)
		}
		if err != nil {
			return err
		}
		return saveExport(cmd, args[0], data.Bytes())
	}
	return cmd
}

func saveExport(cmd *cobra.Command, path string, data []byte) error {
	export, err := store.ReadExport(data)
	if err != nil {
		return err
	}
	if path == "-" {
		_, err = cmd.OutOrStdout().Write(data)
	} else {
		err = writeNewFile(path, data)
	}
	if err == nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "exported %d rows\n", export.Rows())
	}
	return err
}

// writeNewFile never replaces a file, and leaves none after an error.
func writeNewFile(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return server.BadInput(fmt.Errorf("%s exists, and an export overwrites nothing", path))
	}
	if err != nil {
		return server.BadInput(err)
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close(), store.SyncDir(filepath.Dir(path))); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "import FILE", Short: "Fill an empty store from an export, or from standard input for -",
		Args: cobra.ExactArgs(1),
		Example: `  berth store import backup.jsonl --data-dir /var/lib/berth
  berth store export - --data-dir /var/lib/berth | berth store import - --etcd https://etcd1:2379`,
	}
	local := newStoreFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := openInput(cmd, args[0])
		if err != nil {
			return server.BadInput(err)
		}
		defer file.Close()
		data, err := io.ReadAll(file)
		if err != nil {
			return server.BadInput(err)
		}
		export, err := store.ReadExport(data)
		if err != nil {
			return server.BadInput(fmt.Errorf("%s: %w", args[0], err))
		}
		paused, err := rollout.PauseImported(export)
		if err != nil {
			return server.BadInput(fmt.Errorf("%s: %w", args[0], err))
		}
		if err := local.with(true, func(into store.Store) error {
			return store.Import(cmd.Context(), into, export)
		}); err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "imported %d rows\n", export.Rows())
		for _, id := range paused {
			fmt.Fprintf(cmd.ErrOrStderr(), "rollout %s had not ended, and is now paused; look at its hosts, "+
				"and then use `berth rollout resume` or `berth rollout cancel`\n", id)
		}
		return nil
	}
	return cmd
}
