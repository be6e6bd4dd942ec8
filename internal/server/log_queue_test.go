package server

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryLogLineIsPassedOnInOrderOrReportedDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lines = 3 * maxQueuedLog / 1000
		reader, writer := io.Pipe()
		q := newLogQueue()
		go q.run(writer, func(dropped uint64) { fmt.Fprintln(q, "dropped", dropped) })
		for i := range lines {
			fmt.Fprintf(q, "%0999d\n", i)
			synctest.Wait()
		}
		go func() { q.close(); writer.Close() }()
		var kept, dropped int
		for read := bufio.NewScanner(reader); read.Scan(); {
			if strings.HasPrefix(read.Text(), "dropped") {
				_, err := fmt.Sscanf(read.Text(), "dropped %d", &dropped)
				require.NoError(t, err)
				continue
			}
			require.Equal(t, fmt.Sprintf("%0999d", kept), read.Text())
			kept++
		}
		assert.Equal(t, 1+maxQueuedLog/1000, kept, "the line being written, and a full queue")
		assert.Equal(t, lines-kept, dropped)
	})
}
