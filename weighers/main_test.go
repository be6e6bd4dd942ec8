package weighers

import (
	"testing"

	"github.com/berth/berth/test/seed"
)

func TestMain(m *testing.M) { seed.Main(m) }
