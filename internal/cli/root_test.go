package cli

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/server"
	"github.com/berth/berth/weighers"
)

type favourite string

func (f favourite) Score(h *hoststate.Host) float64 {
	if h.Name == string(f) {
		return 1
	}
	return 0
}

var testPlugins = server.Plugins{
	Filters: []filters.Definition{{Name: "BrokenFilter", New: func(filters.Options) (filters.Filter, error) {
		return func(context.Context, *hoststate.Request) (filters.Check, error) {
			return nil, errors.New("out of order")
		}, nil
	}}},
	Weighers: []weighers.Definition{{Name: "FavouriteWeigher", New: func(weighers.Options) (weighers.Weigher, error) {
		return func(context.Context, *hoststate.Request) (weighers.Scorer, error) { return favourite("node04"), nil }, nil
	}}},
}

func scheduleWithPlugins(t *testing.T) (status int, text string) {
	var out bytes.Buffer
	status = Run(t.Context(), Build{Plugins: testPlugins}, []string{"schedule", "--request", "-"},
		strings.NewReader(`{"flavor": {"id": "1"}}`), &out, &out)
	return status, out.String()
}

func TestPluginsAreEnabledByName(t *testing.T) {
	t.Setenv("BERTH_FILTER_SCHEDULER_WEIGHT_CLASSES", "FavouriteWeigher")
	status, text := scheduleWithPlugins(t)
	assert.Zero(t, status)
	assert.Regexp(t, `node04 +1.000`, text)

	t.Setenv("BERTH_FILTER_SCHEDULER_EXTRA_FILTERS", "BrokenFilter")
	status, text = scheduleWithPlugins(t)
	assert.Equal(t, exitUndecided, status)
	assert.Contains(t, text, "BrokenFilter failed: out of order")
}

func TestExportWarnsThatItIgnoresTheURLVariable(t *testing.T) {
	t.Setenv("BERTH_URL", "http://127.0.0.1:1")
	var out bytes.Buffer
	status := Run(t.Context(), Build{}, []string{"store", "export", "-", "--data-dir", t.TempDir()}, nil, &out, &out)
	assert.Equal(t, exitBadInput, status)
	assert.Regexp(t, `(?s)BERTH_URL is ignored.*there is no store in`, out.String())
}
