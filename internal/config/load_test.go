package config

import "testing"

func TestDefault(t *testing.T) {
	if c := Default(); c.CPUAllocationRatio != 4 || c.Server.Listen != "127.0.0.1:8780" {
		t.Fatal(c)
	}
}
