package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const entryOfFormat1 = `{"from":1,"to":16777221,"id":"A","bytes":11}` + "\n\x02a\x03{}\x02b\x00\x02c\x01"

func TestAnEntryOfFormat1(t *testing.T) {
	e, err := decodeEntry([]byte(entryOfFormat1))
	require.NoError(t, err)
	assert.Equal(t, &entry{From: 1, To: 1<<randomBits + 5, ID: "A", Bytes: len(e.inline), inline: e.inline}, e)
	changes, err := decodeChanges(e.inline)
	require.NoError(t, err)
	assert.Equal(t, []Change{{"a", []byte("{}")}, {"b", nil}, {"c", []byte{}}}, changes)
}

func FuzzEntry(f *testing.F) {
	f.Add([]byte(entryOfFormat1))
	f.Fuzz(func(t *testing.T, value []byte) {
		e, err := decodeEntry(value)
		if err != nil {
			return
		}
		if changes, err := decodeChanges(e.inline); err == nil {
			again, err := decodeChanges(encodeChanges(changes))
			require.NoError(t, err)
			require.Equal(t, changes, again)
		}
	})
}
