package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhenACheckpointIsDue(t *testing.T) {
	const rows, never = 300, -1
	large, small := make([]byte, 10<<10), []byte("v")
	for name, c := range map[string]struct {
		change func(i int) Change
		failed bool
		dueAt  int
	}{
		"growing":      {change: func(i int) Change { return Change{fmt.Sprint("new", i), large} }, dueAt: never},
		"replacing":    {change: func(i int) Change { return Change{fmt.Sprint(i), large} }, dueAt: rows * 10 / 11},
		"deleting":     {change: func(i int) Change { return Change{fmt.Sprint(i), nil} }, dueAt: rows * 10 / 21},
		"tiny commits": {change: func(i int) Change { return Change{fmt.Sprint("new", i), small} }, dueAt: rows * 10},
		"failing":      {change: func(int) Change { return Change{"new", large} }, failed: true, dueAt: rows * 10 / 11},
	} {
		var whole []Change
		for i := range rows {
			whole = append(whole, Change{fmt.Sprint(i), large})
		}
		var meter garbageMeter
		meter.loaded(whole, len(encodeChanges(whole)))
		dueAt := never
		for i := 0; i < 20*rows && dueAt == never; i++ {
			changes := []Change{c.change(i)}
			e := &entry{Bytes: len(encodeChanges(changes))}
			if c.failed {
				changes = nil
			}
			if meter.wrote(e, changes); meter.checkpointDue() {
				dueAt = i
			}
		}
		assert.InEpsilon(t, c.dueAt, dueAt, 0.02, name)
	}
}

func TestEncodedBytesIsExact(t *testing.T) {
	for _, value := range [][]byte{nil, {}, make([]byte, 126), make([]byte, 127), make([]byte, 16383)} {
		change := Change{"key", value}
		assert.Len(t, encodeChanges([]Change{change}), change.encodedBytes())
	}
}
