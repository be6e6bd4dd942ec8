package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/report/doctor"
	"github.com/berth/berth/internal/scheduler/policy"
	"github.com/berth/berth/internal/server"
	"github.com/berth/berth/internal/support/texts"
)

const maxCinderConfBytes = 4 << 20

func doctorCommand(build Build) *cobra.Command {
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check that a live OpenStack is set up for Berth, and change nothing", Args: cobra.NoArgs,
		Example: "  berth doctor --os-cloud prod --config /etc/nova/nova.conf --config berth.yaml\n" +
			"  berth doctor --os-cloud prod --member-cloud demo --cinder-conf /etc/cinder/cinder.conf",
	}
	loader, out := newLoader(cmd, build, "os-cloud"), newOutput(cmd)
	member := cmd.Flags().String("member-cloud", "", "An ordinary user in clouds.yaml, to test Nova's policy with")
	cinderFiles := cmd.Flags().StringArray("cinder-conf", nil,
		"A configuration `file` of cinder-scheduler, to look for JsonFilter in; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		loaded, err := loader.load()
		if err != nil {
			return err
		}
		printWarnings(cmd, loaded.Warnings)
		examiner, err := newDoctor(loaded, loader.files, *member, *cinderFiles)
		if err != nil {
			return server.BadInput(err)
		}
		report := examiner.Examine(cmd.Context())
		if err := out.print(report, func(w io.Writer) { printExamination(w, report) }); err != nil || report.Healthy() {
			return err
		}
		return errors.New("a check failed")
	}
	return cmd
}

func newDoctor(loaded *server.Settings, files []string, member string, cinderFiles []string) (d doctor.Doctor, err error) {
	cfg := loaded.Config
	if !server.IsOpenStack(cfg) {
		return d, errors.New("doctor checks a live OpenStack: give --os-cloud, or set the OS_* variables")
	}
	for _, path := range cinderFiles {
		text, err := texts.ReadFile(path, maxCinderConfBytes)
		if err != nil {
			return d, err
		}
		d.CinderConf = append(d.CinderConf, string(text))
	}
	if d.NovaConf, err = config.LookUpConf(files); err != nil {
		return d, err
	}
	d.Settings, d.Access = policy.Settings(cfg), cfg.Access
	d.TakesVolumeHints, d.ResizesOnSameHost = loaded.Chain.TakesVolumeHints(), cfg.AllowResizeToSameHost
	if cfg.NovaRPC.Mode != "off" {
		d.NovaRPC = &doctor.NovaRPC{
			Broker: server.MessagingOptions(cfg), Databases: server.CellOptions(cfg),
			Delegated: cfg.FilterScheduler.DelegatedFilters,
		}
	}
	options := openstack.Options{NovaURL: cfg.BootAPI.NovaURL, Timeout: cfg.Source.Timeout}
	if d.Session, err = openstack.Open(cfg.Source.OSCloud, options); err == nil && member != "" {
		d.Member, err = openstack.OpenOther(member, options)
	}
	return d, err
}

func printExamination(w io.Writer, report *doctor.Report) {
	printTable(w, "CHECK\tRESULT\tDETAIL", report.Checks, func(c doctor.Check) []any {
		return []any{c.Name, c.Status, c.Detail}
	})
	if len(report.Pools) > 0 {
		fmt.Fprintln(w)
		printTable(w, "POOL\tREACH\tHOST\tWHY", report.Pools, func(p doctor.Pool) []any {
			return []any{p.Name, p.Reach, p.Host, p.Why}
		})
	}
	if len(report.HostMap) == 0 {
		return
	}
	fmt.Fprint(w,
		"\n# The hosts are guessed from the names. A storage-only machine needs no line.\nvolume_affinity:\n  host_map:\n")
	for _, key := range slices.Sorted(maps.Keys(report.HostMap)) {
		if host := report.HostMap[key]; host != "" {
			fmt.Fprintf(w, "    %q: %q\n", key, host)
		} else {
			fmt.Fprintf(w, "    # %q: COMPUTE_HOST\n", key)
		}
	}
}
