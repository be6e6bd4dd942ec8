package doctor

import (
	"context"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/v1"
	"github.com/google/uuid"

	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/openstack"
)

// pinning is a way to name a host, and the policy rule that guards it.
type pinning struct {
	check, rule, field, value string
	// refused is how bad it is to lack the rule.
	refused Status
}

var pinnings = []pinning{
	{"Nova policy: host", "compute:servers:create:requested_destination", "host", "berth-doctor.invalid", Failed},
	{
		"Nova policy: zone:host", "os_compute_api:servers:create:forced_host", "availability_zone",
		":berth-doctor.invalid", Warning,
	},
}

// checkNovaPolicy asks for a server of a flavor that does not exist. Nova applies
// its policy before it looks the flavor up, so the refusal tells, and nothing is made.
func (d Doctor) checkNovaPolicy(ctx context.Context, r *Report) {
	caller := d.Session
	if d.Member != nil {
		caller = d.Member
	}
	token, who, err := identify(ctx, caller)
	if err != nil {
		r.note("Nova policy", Failed, "the account to test with: %v", err)
		return
	}
	call := &boot.Call{Token: token, ProjectID: who.ProjectID}
	for _, p := range pinnings {
		flavor := uuid.NewString()
		answer, err := d.probe(ctx, call, p, flavor)
		if err != nil {
			r.note(p.check, Failed, "%v", err)
			continue
		}
		r.judge(p, answer, flavor, who.HasRole("admin"))
	}
}

func (d Doctor) probe(ctx context.Context, call *boot.Call, p pinning, flavor string) (*boot.Answer, error) {
	body, err := json.Marshal(map[string]any{"server": map[string]string{
		"name": "berth-doctor", "flavorRef": flavor, "imageRef": uuid.NewString(), "networks": "none", p.field: p.value,
	}})
	if err != nil {
		return nil, err
	}
	return boot.OpenStack{Session: d.Session}.Create(ctx, call, boot.Create{Body: body, Version: 74, ServiceToken: true})
}

func (r *Report) judge(p pinning, answer *boot.Answer, flavor string, asAdmin bool) {
	message := openstack.FaultMessage(answer.Body)
	allowed := answer.Status == http.StatusBadRequest &&
		(strings.Contains(message, flavor) || strings.Contains(message, "berth-doctor.invalid"))
	switch {
	case allowed && asAdmin:
		r.note(p.check, Untested,
			"an admin may name a host; give --member-cloud to test that Berth may do so for a member")
	case allowed:
		r.note(p.check, OK, "Berth may name a host in a member's boot")
	case answer.Status == http.StatusForbidden && strings.Contains(message, p.rule):
		r.note(p.check, p.refused, "add the rule %s from etc/nova/policy.yaml to Nova's policy", p.rule)
	case answer.Status == http.StatusUnauthorized:
		r.note(p.check, Failed,
			"Nova refuses Berth's service token; the account needs a role from [keystone_authtoken] service_token_roles")
	default:
		r.note(p.check, Failed, "Nova answered %d: %s", answer.Status, message)
	}
}
