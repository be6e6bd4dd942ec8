package berthtest

import (
	"errors"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// Patience bounds every wait. It detects a hang and says nothing about speed.
const Patience = 2 * time.Minute

// Eventually repeats check until it returns nil, and ends the test with its last error
// if that takes longer than Patience.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s: %v", what, err)
		}
		time.Sleep(pause)
	}
}

// Parallel runs work(0) to work(n-1), at most limit at a time, and returns all their errors.
func Parallel(n, limit int, work func(i int) error) error {
	errs := make([]error, n)
	var group errgroup.Group
	group.SetLimit(limit)
	for i := range n {
		group.Go(func() error {
			errs[i] = work(i)
			return nil
		})
	}
	return errors.Join(group.Wait(), errors.Join(errs...))
}
