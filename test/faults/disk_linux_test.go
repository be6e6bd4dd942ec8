//go:build faults

package faults

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

// smallDisk mounts a file system of 4 MiB. So that the mount is private and
// cannot outlive it, the test is run again in a namespace; the outer run gets "".
func smallDisk(t *testing.T) string {
	const inside = "FAULT_IN_NAMESPACE"
	if os.Getenv(inside) == "" {
		cmd := exec.Command("unshare", "--map-root-user", "--mount", os.Args[0], "-test.v", "-test.run", "^"+t.Name()+"$")
		cmd.Env, cmd.SysProcAttr = append(os.Environ(), inside+"=1", "BERTH_TEST_BINARY="+berthtest.Binary(t)), berthtest.DieWithParent()
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		require.Contains(t, string(out), "--- PASS: "+t.Name())
		return ""
	}
	dir := t.TempDir()
	require.NoError(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=4m"))
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(dir, 0)) })
	return dir
}

func TestAFullDiskRefusesClaimsAndRecovers(t *testing.T) {
	disk := smallDisk(t)
	if disk == "" {
		return
	}
	server := berthtest.NewServer(t, "--inventory", inventory(t, 1, 1000, ""))
	server.DataDir = disk
	server.Start(t)
	client, filler := server.Client(), filepath.Join(disk, "filler")
	_, told, err := schedule(client, claim(ids("before", 5)))
	require.NoError(t, err)
	require.ErrorIs(t, os.WriteFile(filler, make([]byte, 5<<20), 0o600), syscall.ENOSPC)

	var refused object
	for i := 0; refused == nil; i++ { // The file may have a few free pages.
		require.Less(t, i, 100, "the disk is full, yet claims are accepted")
		request := claim(ids(fmt.Sprint("full", i), 3), "labels", bulky())
		status, hosts, err := schedule(client, request)
		require.NoError(t, err)
		if maps.Copy(told, hosts); status != http.StatusOK {
			refused = request
		}
	}
	for _, restart := range []bool{false, true} {
		if restart {
			server.Kill(t)
			server.Start(t)
		}
		response := client.Call(t, http.MethodPost, "/v1/schedule", refused).Expect(t, http.StatusServiceUnavailable)
		assert.Contains(t, string(response.Body), "no space left on device")
		assert.Equal(t, told, claims(t, client))
		client.Must(t, http.MethodPost, "/v1/schedule", claim(ids("rest", 1000-len(told)), "dry_run", true), nil)
	}

	require.NoError(t, os.Remove(filler))
	status, hosts, err := schedule(client, refused)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, status)
	maps.Copy(told, hosts)
	server.Kill(t)
	server.Start(t)
	assert.Equal(t, told, claims(t, client))
}
