package server

import (
	"context"
	"errors"
	"fmt"
)

type worker struct {
	name string
	run  func(context.Context) error
}

// workerGroup is workers that stop together.
type workerGroup struct {
	cancel context.CancelFunc
	ended  chan error
	size   int
}

// startWorkers calls failed when a worker returns an error, which stop reports.
func startWorkers(failed func(), workers ...worker) *workerGroup {
	ctx, cancel := context.WithCancel(context.Background())
	g := &workerGroup{cancel: cancel, ended: make(chan error, len(workers)), size: len(workers)}
	for _, w := range workers {
		go func() {
			err := w.run(ctx)
			if err == nil || ctx.Err() != nil && errors.Is(err, context.Canceled) {
				g.ended <- nil
				return
			}
			g.ended <- fmt.Errorf("%s: %w", w.name, err)
			failed()
		}()
	}
	return g
}

// stop ends the workers, and waits for them as long as ctx allows.
func (g *workerGroup) stop(ctx context.Context) (err error) {
	g.cancel()
	for range g.size {
		select {
		case ended := <-g.ended:
			err = errors.Join(err, ended)
		case <-ctx.Done():
			return errors.Join(err, errors.New("background work did not stop within server.shutdown_timeout"))
		}
	}
	return err
}
