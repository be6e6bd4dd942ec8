package yamlfile

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

// lastMap gives the members of the last entry in a list, as "key=value key=value".
func lastMap(t *testing.T, list string, skip func(*yaml.Node) error) (string, error) {
	root, err := Parse("a.yaml", []byte(list))
	require.NoError(t, err)
	members, err := Members(root.Content[len(root.Content)-1], skip)
	var words []string
	for pair := range slices.Chunk(members, 2) {
		words = append(words, pair[0].Value+"="+pair[1].Value)
	}
	return strings.Join(words, " "), err
}

func noLimit(*yaml.Node) error { return nil }

func TestEveryWayToMergeKeepsOwnKeysAndThenEarlierOnes(t *testing.T) {
	const anchors = "- &a {x: a, y: 010}\n- &b {x: b, y: b, z: b}\n- &both [*a, *b]\n" +
		"- &twice {<<: *a, <<: *b}\n- &listed {<<: *both}\n"
	for _, merge := range []string{
		"<<: [*a, *b]", "<<: *a, <<: *b", "<<: *both", "<<: *twice", "<<: *listed", "<<: {<<: *both}",
		"<<: [[*a], [[*b]]]", "<<: [*a, *both, *a]",
	} {
		got, err := lastMap(t, anchors+"- {"+merge+", x: own}", noLimit)
		require.NoError(t, err, merge)
		assert.Equal(t, "x=own y=010 z=b", got, merge)
	}
}

func TestAMergedKeyKeepsItsSpelling(t *testing.T) {
	got, err := lastMap(t, "- {<<: {010: a, True: b, null: c}}", noLimit)
	require.NoError(t, err)
	assert.Equal(t, "010=a True=b null=c", got)
}

func TestAKeyThatAMergedMapRepeatsIsReturnedTwice(t *testing.T) {
	got, err := lastMap(t, "- {<<: [{x: 1, x: 2}, {x: 3}]}", noLimit)
	require.NoError(t, err)
	assert.Equal(t, "x=1 x=2", got)
}

func TestBadMergesAreRefused(t *testing.T) {
	for list, cause := range map[string]string{
		"- {<<: 1}":                      "takes a map or a list of maps",
		"- &list [1]\n- {<<: *list}":     "takes a map or a list of maps",
		"- &a {<<: *a}":                  "into itself",
		"- &l [{<<: *l}]\n- {<<: *l}":    "into itself",
		"--- &l\n- {a: 1}\n- {<<: *l}\n": "into itself",
	} {
		_, err := lastMap(t, list, noLimit)
		assert.ErrorContains(t, err, cause, list)
	}
	_, err := lastMap(t, "- &a {x: 1}\n- {<<: *a}", func(*yaml.Node) error { return errors.New("too much") })
	assert.EqualError(t, err, "too much")
}

func TestAFileHoldsOneDocumentBesideEmptyOnes(t *testing.T) {
	for text, want := range map[string]string{"": "", "# note\n": "", "---\n---\nx\n---\n": "x"} {
		root, err := Parse("a.yaml", []byte(text))
		require.NoError(t, err)
		assert.Equal(t, want, root.Value)
		assert.Equal(t, want == "", IsNull(root))
	}
	_, err := Parse("a.yaml", []byte("x\n---\n---\ny\n"))
	assert.EqualError(t, err, "a.yaml:3: a second YAML document; a file holds one")
}
