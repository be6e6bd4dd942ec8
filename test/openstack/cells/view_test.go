//go:build openstack

// Package cells_test checks internal/openstack/novadb, and the source that it feeds, against Nova's real databases.
package cells_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/test/openstack/cloudtest"
)

type object = cloudtest.Object

func open(t *testing.T, options novadb.Options) *novadb.Cells {
	t.Helper()
	cells, err := novadb.Open(options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cells.Close()) })
	return cells
}

// view runs a source that refreshes only when asked, and is its sink.
type view struct {
	*openstacksource.Source
	t      *testing.T
	editor *hoststate.Editor
	cloud  *hoststate.Cloud
}

func (v *view) Replace(c *hoststate.Cloud) {
	v.cloud, v.editor = c, hoststate.NewEditor(c, hoststate.Settings{})
}
func (v *view) Pending() []hoststate.Pending { return nil }

func (v *view) Update(change hoststate.Change) {
	for _, update := range change.Hosts {
		v.editor.Put(update)
	}
}

func watch(t *testing.T, cells *novadb.Cells) *view {
	t.Setenv("OS_CLIENT_CONFIG_FILE", cloudtest.CloudsYAML())
	session, err := openstack.Open(cloudtest.ServiceCloud(), openstack.Options{})
	require.NoError(t, err)
	v := &view{t: t, Source: openstacksource.New(session,
		openstacksource.Options{Cells: cells, ImageProperties: true, RefreshInterval: time.Hour})}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- v.Run(ctx, v) }()
	t.Cleanup(func() { cancel(); require.NoError(t, <-done); session.Close() })
	return v.fresh()
}

func (v *view) fresh() *view {
	v.t.Helper()
	require.NoError(v.t, v.Refresh(v.t.Context()))
	return v
}

func (v *view) host(name string) *hoststate.Host {
	v.t.Helper()
	require.NotNil(v.t, v.editor.Host(name), name)
	return v.editor.Host(name)
}
