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
	c := &workerGroup{cancel: cancel, ended: make(chan error, len(workers)), size: len(workers)}
	for _, w := range workers {
		go func() {
			err := w.run(ctx)
			if err == nil || ctx.Err() != nil && errors.Is(err, context.Canceled) {
				c.ended <- nil
				return
			}
			c.ended <- fmt.Errorf("%s: %w", w.name, err)
			failed()
		}()
	}
	return c
}

// stop ends the workers, and waits for them as long as ctx allows.
func (c *workerGroup) stop(ctx context.Context) (err error) {
	c.cancel()
	for range c.size {
		select {
		case ended := <-c.ended:
			err = errors.Join(err, ended)
		case <-ctx.Done():
			return errors.Join(err, errors.New("background work did not stop within server.shutdown_timeout"))
		}
	}
	return err
}
