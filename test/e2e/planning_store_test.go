package e2e

import (
	"net/http"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/test/berthtest"
)

// loseAfterImport restores a fixture's claims, and asks what losing a host would do to them.
func loseAfterImport(t *testing.T, fixture, host string) (answer planning.Headroom) {
	server := berthtest.NewServer(t, "--inventory", path.Join("testdata", fixture, "cloud.yaml"))
	berth(t, 0, "store", "import", path.Join("testdata", fixture, "export.jsonl"), "--data-dir", server.DataDir)
	server.Start(t)
	server.Client().Must(t, http.MethodPost, "/v1/headroom", planning.Loss{Hosts: []string{host}}, &answer)
	require.Len(t, answer.Cases, 1)
	return answer
}

func TestStoredNeedsKeepAServersZoneAndItsVolumesLocality(t *testing.T) {
	answer := loseAfterImport(t, "format1-needs", "a1")
	assert.True(t, answer.Exact, answer.Warnings)
	c := answer.Cases[0]
	assert.Equal(t, []planning.Evacuee{{InstanceID: "free", From: "a1", To: "b1"}}, c.Placed, "it was booted for no zone")
	require.Len(t, c.Stranded, 2)
	assert.Contains(t, c.Stranded[0].Reason, "does not hold volume tied.0")
	assert.Contains(t, c.Stranded[1].Reason, "without the availability zone 1 host fits")
}

func TestClaimsWithoutNeedsArePlannedForByTheirSize(t *testing.T) {
	answer := loseAfterImport(t, "format1", "a")
	assert.False(t, answer.Exact)
	assert.Contains(t, answer.Warnings, "2 server(s) are judged by their size alone, as their claims did not keep the rest")
	c := answer.Cases[0]
	assert.Equal(t, []planning.Evacuee{{InstanceID: "db", From: "a", To: "b"}}, c.Placed)
	require.Len(t, c.Stranded, 1)
	assert.Equal(t, "web1", c.Stranded[0].InstanceID)
	assert.Equal(t, []string{"db.0"}, c.DataLost)
}
