//go:build parity

// Package objects holds Berth's versioned objects to Nova's own serializer.
package objects

import (
	"cmp"
	"encoding/json"
	"os"
	"testing"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack/novaobject"
	"github.com/berth/berth/test/parity"
)

func decoded(t *testing.T, texts map[string]json.RawMessage) map[string]*novaobject.Spec {
	specs := map[string]*novaobject.Spec{}
	for name, text := range texts {
		var err error
		specs[name], err = novaobject.DecodeSpec([]byte(text))
		require.NoError(t, err, name)
	}
	return specs
}

func storedSpecs(t *testing.T) map[string]*novaobject.Spec {
	release := cmp.Or(os.Getenv("LAB_RELEASE"), "current")
	text, err := os.ReadFile("../../../internal/openstack/novaobject/testdata/specs-" + release + ".json")
	require.NoError(t, err)
	var texts map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(text, &texts))
	return decoded(t, texts)
}

func TestNovaStillSendsTheStoredSpecs(t *testing.T) {
	var sent map[string]json.RawMessage
	parity.Ask(t, nil, &sent, "objects.py", "specs")
	// Only exported fields are compared: Python's order of a set differs from run to run.
	want, err := json.Marshal(storedSpecs(t))
	require.NoError(t, err)
	got, err := json.Marshal(decoded(t, sent))
	require.NoError(t, err)
	assert.JSONEq(t, string(want), string(got))
}

func TestNovaReadsSelectionsAsIfItHadMadeThem(t *testing.T) {
	const port = "44444444-4444-4444-4444-444444444444"
	root, child := uuid.NewString(), uuid.NewString()
	bare := novaobject.Selection{Service: "node3", Node: "node3.lab.test", ProviderID: root, Cell: uuid.NewString(), Zone: "east"}
	full := bare
	full.Limits = &novaobject.NUMALimits{CPURatio: 4, RAMRatio: 1.5}
	full.Allocation = &hoststate.Allocation{
		Resources: map[string]map[string]int64{root: {"VCPU": 2, "MEMORY_MB": 2048}, child: {"VGPU": 1}},
		Mappings:  map[string][]string{"": {root}, port: {child}},
	}
	answer, spec := [][]novaobject.Selection{{full, bare}, {bare}}, storedSpecs(t)["move"]
	question, err := jsonv2.Marshal(map[string]any{
		"answer": answer, "objects": spec.Selections(answer), "dicts": spec.HostDicts(answer),
	})
	require.NoError(t, err)

	var read struct {
		Berth, Nova   any
		PortProviders []string `json:"port_providers"`
	}
	parity.Ask(t, json.RawMessage(question), &read, "objects.py", "load")
	require.NotEmpty(t, read.Nova)
	assert.Equal(t, read.Nova, read.Berth)
	assert.Equal(t, []string{child}, read.PortProviders)
}
