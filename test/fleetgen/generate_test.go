package fleetgen

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate/inventory"
)

func TestSeedDecidesTheCloud(t *testing.T) {
	spec := Spec{Seed: 1, Hosts: 50, Instances: 700, Volumes: 200}
	first := Generate(spec)
	assert.Equal(t, first, Generate(spec))
	spec.Seed++
	assert.NotEqual(t, first, Generate(spec))

	instances := 0
	for _, host := range first.Cloud.Hosts {
		instances += len(host.Instances)
	}
	assert.Equal(t, []int{50, 700, 200}, []int{len(first.Cloud.Hosts), instances, len(first.Volumes)})
}

func TestBothFormatsLoadAsGenerated(t *testing.T) {
	for _, spec := range []Spec{{Instances: 5}, {Seed: 3, Hosts: 400, Instances: 6000, Volumes: 2000}} {
		want := Generate(spec)
		for name, write := range map[string]func(io.Writer, *inventory.Contents) error{"c.json": inventory.Write, "c.yaml": WriteYAML} {
			var text bytes.Buffer
			require.NoError(t, write(&text, want))
			got, err := inventory.Parse(name, text.Bytes())
			require.NoError(t, err)
			assert.True(t, assert.ObjectsAreEqual(*want, got.Contents), name)
		}
	}
}
