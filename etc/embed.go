// Package etc embeds the sample files that the binary carries.
package etc

import _ "embed" // For the directive below.

// DemoCloud is the inventory that is served when no source is configured.
//
//go:embed demo-cloud.yaml
var DemoCloud []byte
