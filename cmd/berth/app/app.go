// Package app is the berth command. A program in another module calls [Main]
// to be a berth with filters and weighers of its own:
//
//	func main() {
//		app.Main(app.Plugins{Filters: []filters.Definition{rack.Filter}})
//	}
package app

import (
	"context"
	"os"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/internal/cli"
	"github.com/berth/berth/internal/server"
	"github.com/berth/berth/weighers"
)

// Plugins are offered beside Berth's own. The configuration enables them by name.
type Plugins struct {
	Filters  []filters.Definition
	Weighers []weighers.Definition
}

// stampedVersion is set by the Makefile, through the linker. Go's own stamp serves other builds.
var stampedVersion string

// Main runs the command line, and exits with its status.
func Main(plugins Plugins) {
	build := cli.Build{Plugins: server.Plugins(plugins), Version: stampedVersion}
	os.Exit(cli.Run(context.Background(), build, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
