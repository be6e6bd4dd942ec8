package weighers

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
)

func definition(t *testing.T, name string) Definition {
	t.Helper()
	at := slices.IndexFunc(Builtin(), func(d Definition) bool { return d.Name == name })
	require.GreaterOrEqual(t, at, 0, "no weigher is named %s", name)
	return Builtin()[at]
}

func prepare(t *testing.T, name string, options Options, req hoststate.Request) Scorer {
	t.Helper()
	weigher, err := definition(t, name).New(options)
	require.NoError(t, err)
	scorer, err := weigher(context.Background(), &req)
	require.NoError(t, err)
	return scorer
}

// scores returns the raw scores in the order of the hosts' names, or nil if
// there is no scorer. It checks that the faster paths agree with Score.
func scores(t *testing.T, scorer Scorer, cloud hoststate.Cloud) (all []float64) {
	t.Helper()
	if scorer == nil {
		return nil
	}
	s := &hoststate.NewEditor(&cloud, hoststate.Settings{}).Snapshot
	if binder, ok := scorer.(interface {
		Bind(*hoststate.Snapshot) error
	}); ok {
		require.NoError(t, binder.Bind(s))
	}
	for h := range s.Hosts() {
		score := scorer.Score(h)
		if columnar, ok := scorer.(ColumnScorer); ok {
			assert.Equal(t, score, s.Column(columnar.Column())[h.Index])
		}
		if sparse, ok := scorer.(SparseScorer); ok {
			assert.Equal(t, score, sparse.Scores()[h.Index])
		}
		all = append(all, score)
	}
	return all
}

func TestScoreFunc(t *testing.T) {
	scorer := ScoreFunc(func(h *hoststate.Host) float64 { return float64(len(h.Name)) })
	assert.Equal(t, 5.0, scorer.Score(&hoststate.Host{Name: "node1"}))
}
