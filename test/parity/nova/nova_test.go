//go:build parity

// Package nova compares berth's decisions with those of Nova's own code,
// on seeded random clouds, nova.conf files and requests.
package nova

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/parity"
)

const clouds, requestsEach = 50, 40

type object = map[string]any

type cloud struct {
	Inventory object   `json:"inventory"`
	Conf      string   `json:"conf"`
	Requests  []object `json:"requests"`
	// ZonesByPlacement says that Nova's pre-filter for zones is to run.
	ZonesByPlacement bool `json:"zones_by_placement"`
}

// weights holds the hosts that pass.
type weights map[string]float64

func TestSameDecisionsAsNova(t *testing.T) {
	t.Parallel()
	seed := parity.Seed(t)
	var release int
	parity.Ask(t, nil, &release, "reference.py", "--release")
	t.Logf("Nova %d", release)
	words := vocabularyOf(release)
	all := make([]cloud, clouds)
	for i := range all {
		g := newGenerator(rand.New(rand.NewPCG(seed, uint64(i))), words)
		all[i] = cloud{Inventory: g.inventory(), Conf: filepath.Join(t.TempDir(), "nova.conf")}
		require.NoError(t, os.WriteFile(all[i].Conf, []byte(g.conf(i)), 0o600))
		all[i].ZonesByPlacement = g.zonesByPlacement
		for range requestsEach {
			all[i].Requests = append(all[i].Requests, g.request())
		}
	}
	answers := askNova[weights](t, all)

	mattered := map[string]int{}
	for i, c := range all {
		t.Run(fmt.Sprint("cloud ", i), func(t *testing.T) { compare(t, c, answers[i], mattered) })
	}
	t.Logf("hosts rejected or weighed: %v", mattered)
	for _, name := range slices.Concat(words.filters, preFilters, slices.Collect(maps.Keys(words.weighers))) {
		assert.Positive(t, mattered[name], "%s never made a difference, so it was not compared", name)
	}
}

func askNova[T any](t testing.TB, all []cloud, flags ...string) (answers [][]T) {
	parity.Ask(t, all, &answers, append([]string{"reference.py"}, flags...)...)
	return answers
}

type decision struct {
	Placements []struct{ Host string }
	Hosts      []struct {
		Name       string
		Passed     bool
		Weight     float64
		Weights    map[string]float64
		RejectedBy string `json:"rejected_by"`
	}
}

func compare(t *testing.T, c cloud, answers []weights, mattered map[string]int) {
	conf, err := os.ReadFile(c.Conf)
	require.NoError(t, err)
	server := parity.Serve(t, c.Inventory, "--config", c.Conf)

	for i, request := range c.Requests {
		want, status := answers[i], http.StatusOK
		if len(want) == 0 {
			status = http.StatusConflict
		}
		response := server.Client().Call(t, http.MethodPost, "/v1/schedule", request)
		var d decision
		response.Decode(t, &d)
		got := weights{}
		for _, h := range d.Hosts {
			if mattered[h.RejectedBy]++; h.Passed {
				got[h.Name] = h.Weight
			}
			for name, share := range h.Weights {
				if share != 0 {
					mattered[name]++
				}
			}
		}
		where := fmt.Sprintf("request %v\n%s", request, conf)
		require.Equal(t, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)), where)
		require.InDeltaMapValues(t, want, got, 1e-6, where)
		if response.Expect(t, status); len(want) > 0 {
			require.InDelta(t, slices.Max(slices.Collect(maps.Values(want))), want[d.Placements[0].Host], 1e-6, where)
		}
	}
}
