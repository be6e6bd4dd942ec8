package scheduler_test

import (
	"testing"

	"github.com/berth/berth/internal/scheduler/decide"
	"github.com/berth/berth/test/seed"
)

func TestMain(m *testing.M) {
	decide.ManyHosts = 150
	seed.Main(m)
}
