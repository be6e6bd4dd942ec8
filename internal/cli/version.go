package cli

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

const module = "github.com/berth/berth"

type version struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// version gives Berth's own version, also in another module's program.
func (b Build) version() version {
	v := version{Version: "(devel)", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" {
				v.Version = m.Version
			}
		}
	}
	v.Version = cmp.Or(b.Version, v.Version)
	return v
}

func versionCommand(build Build) *cobra.Command {
	cmd := &cobra.Command{
		Use: "version", Short: "Print the version", Example: "  berth version -o json", Args: cobra.NoArgs,
	}
	out := newOutput(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		v := build.version()
		return out.print(v, func(w io.Writer) { fmt.Fprintln(w, "berth", v.Version, v.Go, v.Platform) })
	}
	return cmd
}
