package cli

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/report/locality"
)

func TestLocalityTellsOfDisabledVolumesOnlyIfThereAreAny(t *testing.T) {
	var none, some bytes.Buffer
	printLocality(&none, &locality.Report{})
	printLocality(&some, &locality.Report{Summary: locality.Summary{DisabledGB: 30}})
	assert.NotContains(t, none.String(), "disabled")
	assert.Contains(t, some.String(), "Another 30 GB is on other hosts, but has the locality mode disabled")
}
