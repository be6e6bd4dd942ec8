package cloudtest

import (
	"errors"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

// LabFile returns the path of one of the lab's files, such as "etc/nova.conf".
func LabFile(name string) string { return filepath.Join(filepath.Dir(CloudsYAML()), "..", name) }

// NewScheduler is NewBerth with the lab's nova.conf, and nova_rpc.mode set to serve unless config says otherwise.
func (e *Env) NewScheduler(t testing.TB, config berthtest.Config) *Berth {
	t.Helper()
	berth := e.NewBerth(t, config)
	berth.Args = append(berth.Args, "--config", LabFile("etc/nova.conf"))
	if config["nova_rpc.mode"] == nil {
		berth.Config["nova_rpc.mode"] = "serve"
	}
	return berth
}

// StartOnBroker starts Berth, and returns once it takes Nova's calls.
func (b *Berth) StartOnBroker(t testing.TB) {
	t.Helper()
	b.Start(t)
	b.AwaitBroker(t, true)
}

// AwaitBroker returns once Berth is connected to RabbitMQ, or once it is not.
func (b *Berth) AwaitBroker(t testing.TB, connected bool) {
	t.Helper()
	berthtest.Eventually(t, "Berth's connection to the broker is as expected", func() error {
		if (b.Metric(t, "berth_nova_rpc_connected") == 1) != connected {
			return errors.New("not yet")
		}
		return nil
	})
}

// Metric returns the value of a series, named with its labels, that is a whole number.
func (b *Berth) Metric(t testing.TB, series string) int {
	t.Helper()
	metrics := b.Client().Call(t, http.MethodGet, "/metrics", nil).Body
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\d+)$`).FindSubmatch(metrics)
	require.NotNil(t, match, "there is no %s", series)
	value, err := strconv.Atoi(string(match[1]))
	require.NoError(t, err)
	return value
}
