package e2e

import (
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

func TestTheServiceOutlivesItsLogsReader(t *testing.T) {
	for name, closes := range map[string]bool{"it closes": true, "it stops reading": false} {
		t.Run(name, func(t *testing.T) {
			reader, writer, err := os.Pipe()
			require.NoError(t, err)
			defer reader.Close()
			binary, addr := berthtest.Binary(t), berthtest.FreeAddr(t)
			ctx, kill := context.WithTimeout(t.Context(), berthtest.Patience)
			defer kill()
			cmd := exec.CommandContext(ctx, binary, "serve", "--listen", addr)
			cmd.Env, cmd.Stderr, cmd.SysProcAttr = berthtest.Environ(), writer, berthtest.DieWithParent()
			require.NoError(t, errors.Join(cmd.Start(), writer.Close()))
			client := berthtest.Client{Base: "http://" + addr}
			berthtest.Eventually(t, "berth is ready", func() error {
				return client.Try(http.MethodGet, "/readyz", nil, nil)
			})
			if closes {
				require.NoError(t, reader.Close())
			}

			for range 1000 { // Their lines are more than a pipe holds.
				client.Must(t, http.MethodGet, "/v1/claims", nil, nil)
			}
			hostFor(t, client, oneGB)
			berthtest.Eventually(t, "only lines that are lost count as dropped", func() error {
				metrics := string(client.Call(t, http.MethodGet, "/metrics", nil).Body)
				if strings.Contains(metrics, "\nberth_log_lines_dropped_total 0\n") == closes {
					return errors.New("not yet")
				}
				return nil
			})
			require.NoError(t, errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()))
		})
	}
}
