package server

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAWorkerGroupReportsFailuresAndStragglers(t *testing.T) {
	ctx, failed := context.WithCancel(t.Context())
	c := startWorkers(failed,
		worker{"broken", func(context.Context) error { return errors.New("disk full") }},
		worker{"steady", func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }},
	)
	<-ctx.Done()
	assert.EqualError(t, c.stop(t.Context()), "broken: disk full")

	stuck := startWorkers(failed, worker{"stuck", func(context.Context) error { <-t.Context().Done(); return nil }})
	assert.ErrorContains(t, stuck.stop(ctx), "did not stop")
}
