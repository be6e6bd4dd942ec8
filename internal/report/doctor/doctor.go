// Package doctor checks that a live OpenStack or Kubernetes is set up for Berth. It changes nothing,
// but for one pod that it makes and deletes if it is given a scheduler to test.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth/berth/hoststate"
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/openstack"
)

// Status is the outcome of a [Check].
type Status string

// The outcomes.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
	// Untested is a check that needs more than the doctor was given.
	Untested Status = "untested"
)

// Check is one finding. Unless all is well, Detail says what to do.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
}

// Report is all that the doctor found.
type Report struct {
	Checks []Check `json:"checks"`
	Pools  []Pool  `json:"pools"`
	// HostMap holds entries for volume_affinity.host_map. A value is a guess
	// from the names, or empty where they give none.
	HostMap map[string]string `json:"host_map"`
}

// Healthy reports whether no check failed.
func (r *Report) Healthy() bool {
	return !slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Status == Failed })
}

func (r *Report) note(name string, status Status, format string, args ...any) {
	r.Checks = append(r.Checks, Check{Name: name, Status: status, Detail: fmt.Sprintf(format, args...)})
}

// Doctor examines one cloud.
type Doctor struct {
	// Session is Berth's own account.
	Session *openstack.Session
	// Member, unless nil, is an ordinary user, with whom Nova's policy is tested.
	Member   *openstack.Session
	Settings hoststate.Settings
	// CinderConf is the text of cinder-scheduler's configuration files, in order.
	CinderConf []string
	// NovaConf is nil unless Nova's configuration was given.
	NovaConf config.ConfLookup
	Access   config.Access
	// NovaRPC is nil while nova_rpc.mode is off.
	NovaRPC *NovaRPC
	// TakesVolumeHints is the chain's, and ResizesOnSameHost is Nova's allow_resize_to_same_host.
	TakesVolumeHints, ResizesOnSameHost bool
}

// Examine runs every check that the ones before it allow.
func (d Doctor) Examine(ctx context.Context) *Report {
	r := &Report{Pools: []Pool{}, HostMap: map[string]string{}}
	usable := d.checkCredentials(ctx, r)
	if n := d.NovaRPC; n != nil {
		n.checkFilters(r)
		n.checkBroker(ctx, r)
		n.checkDatabases(ctx, r)
		if usable {
			n.checkPlacement(ctx, r, d.Session)
		}
	}
	if !usable {
		return r
	}
	r.checkAccess(d.Access)
	r.checkVolumeHints(d.TakesVolumeHints)
	d.checkResize(r)
	if !d.serves() {
		r.checkShim(ctx, d.NovaConf)
	}
	if !d.checkCatalog(ctx, r) {
		return r
	}
	if d.NovaRPC == nil || d.Member != nil { // Only the boot API needs the policy.
		d.checkNovaPolicy(ctx, r)
	}
	source := openstacksource.New(d.Session, openstacksource.Options{})
	cloud, err := source.Read(ctx)
	if err != nil {
		r.note("host state", Failed, "%v", err)
		return r
	}
	r.checkHosts(cloud)
	if _, err := d.Session.Client(ctx, openstack.Cinder); errors.Is(err, openstack.ErrNoService) {
		r.note("pools", Warning, "%v, so no volume can be placed", err)
		return r
	}
	d.checkVolumeHosts(ctx, r)
	if !r.checkPlugin(cloud.Pools, d.CinderConf) {
		r.checkJSONFilter(d.CinderConf)
	}
	r.checkPools(&hoststate.NewEditor(cloud, d.Settings).Snapshot)
	return r
}

// serves reports whether Berth takes nova-scheduler's place, and with it the shim's.
func (d Doctor) serves() bool { return d.NovaRPC != nil && !d.NovaRPC.Broker.Shadow }

func (d Doctor) checkCredentials(ctx context.Context, r *Report) (usable bool) {
	const name = "credentials"
	_, self, err := identify(ctx, d.Session)
	if err != nil {
		r.note(name, Failed, "%v", err)
		return false
	}
	if self.ProjectID == "" {
		r.note(name, Failed, "%v", openstack.ErrNoProject)
		return false
	}
	if missing := slices.DeleteFunc([]string{"admin", "service"}, self.HasRole); len(missing) > 0 {
		r.note(name, Failed, "give %s the roles %q on project %s", self.UserName, missing, self.ProjectName)
	} else {
		r.note(name, OK, "%s has the roles admin and service on project %s", self.UserName, self.ProjectName)
	}
	return true
}

func identify(ctx context.Context, session *openstack.Session) (token string, who *openstack.Identity, err error) {
	if token, err = session.Token(ctx); err == nil {
		who, err = session.Validate(ctx, token)
	}
	return token, who, err
}

func (r *Report) checkHosts(cloud *hoststate.Cloud) {
	status := OK
	if len(cloud.Hosts) == 0 {
		status = Failed
	}
	r.note("host state", status, "compute hosts: %d, pools: %d", len(cloud.Hosts), len(cloud.Pools))
}
