package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth/berth/etc"
	"github.com/berth/berth/hoststate/kubernetes"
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
		Use: "doctor", Short: "Check that a live OpenStack or Kubernetes is set up for Berth", Args: cobra.NoArgs,
		Example: "  berth doctor --os-cloud prod --config /etc/nova/nova.conf --config berth.yaml\n" +
			"  berth doctor --os-cloud prod --member-cloud demo --cinder-conf /etc/cinder/cinder.conf\n" +
			"  berth doctor --kubeconfig ~/.kube/config --scheduler berth-scheduler",
	}
	loader, out := newLoader(cmd, build, "os-cloud", "kubeconfig"), newOutput(cmd)
	member := cmd.Flags().String("member-cloud", "", "An ordinary user in clouds.yaml, to test Nova's policy with")
	cinderFiles := cmd.Flags().StringArray("cinder-conf", nil,
		"A configuration `file` of cinder-scheduler, to look for JsonFilter in; may be repeated")
	var cluster doctor.Kubernetes
	cmd.Flags().StringVar(&cluster.Namespace, "namespace", "berth-system", "The namespace that Berth is installed in")
	cmd.Flags().StringVar(&cluster.Scheduler, "scheduler", "",
		"Test whether the scheduler of this `name` calls Berth, with a pod that cannot start and is deleted again")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		loaded, err := loader.loadAndWarn()
		if err != nil {
			return err
		}
		var examiner interface {
			Examine(context.Context) *doctor.Report
		}
		switch onKubernetes := loaded.Config.Source.Kubeconfig != ""; {
		case onKubernetes && (*member != "" || len(*cinderFiles) > 0):
			err = errors.New("--member-cloud and --cinder-conf are for OpenStack")
		case onKubernetes:
			examiner, err = connectDoctor(cluster, loaded.Config.Source)
		case cmd.Flags().Changed("namespace") || cluster.Scheduler != "":
			err = errors.New("--namespace and --scheduler are for Kubernetes: give --kubeconfig")
		default:
			examiner, err = newDoctor(loaded, loader.files, *member, *cinderFiles)
		}
		if err != nil {
			return server.BadInput(err)
		}
		// An interrupted doctor still deletes its pod.
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		report := examiner.Examine(ctx)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err := out.print(report, func(w io.Writer) { printDoctorReport(w, report) }); err != nil || report.Healthy() {
			return err
		}
		return errors.New("a check failed")
	}
	return cmd
}

func connectDoctor(k doctor.Kubernetes, source config.Source) (_ doctor.Kubernetes, err error) {
	if len(validation.IsDNS1123Label(k.Namespace)) > 0 {
		return k, fmt.Errorf("--namespace: %.70q is not the name of a namespace", k.Namespace)
	}
	if k.Scheduler != "" && len(validation.IsDNS1123Subdomain(k.Scheduler)) > 0 {
		return k, fmt.Errorf("--scheduler: %.70q is not the name of a scheduler", k.Scheduler)
	}
	k.LonghornNamespace, k.Timeout = source.LonghornNamespace, source.Timeout
	k.Roles = etc.KubernetesRoles
	k.Client, err = kubernetes.Connect(source.Kubeconfig)
	return k, err
}

func newDoctor(loaded *server.Settings, files []string, member string, cinderFiles []string) (d doctor.Doctor, err error) {
	cfg := loaded.Config
	if !server.IsOpenStack(cfg) {
		return d, errors.New("doctor checks a live OpenStack or Kubernetes: " +
			"give --os-cloud or --kubeconfig, or set the OS_* variables")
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

func printDoctorReport(w io.Writer, report *doctor.Report) {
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
