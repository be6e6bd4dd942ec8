// Package seed makes property tests repeatable.
package seed

import (
	"cmp"
	"flag"
	"os"
	"testing"
)

// Main runs a package's tests with the seed in RAPID_SEED, or else with 1. A seed of 0 picks one at random.
func Main(m *testing.M) {
	if err := flag.Set("rapid.seed", cmp.Or(os.Getenv("RAPID_SEED"), "1")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}
