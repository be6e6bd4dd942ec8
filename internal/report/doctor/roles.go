package doctor

import (
	"slices"
	"strings"

	"github.com/berth/berth/internal/config"
)

// checkAccess warns of roles that may do more in Berth than Nova lets them.
func (r *Report) checkAccess(access config.Access) {
	const name = "access"
	unscoped := func(entries []string, roles ...string) string {
		at := slices.IndexFunc(entries, func(entry string) bool {
			return slices.Contains(roles, strings.ToLower(entry))
		})
		if at < 0 {
			return ""
		}
		return entries[at]
	}
	all := slices.Concat(access.Schedule, access.Read, access.Admin)
	if role := unscoped(all, "reader", "member", "manager"); role != "" {
		r.note(name, Warning, "the access settings admit the %s of any project; write %[1]s@system or %[1]s@PROJECT_ID",
			role)
	} else if unscoped(access.Admin, "service") != "" {
		r.note(name, Warning,
			"any account with the service role may reboot hosts and export the store; set access.admin to admin")
	} else if len(access.Admin) == 0 {
		r.note(name, OK, "nobody may start rollouts, export the store or delete claims")
	} else {
		r.note(name, OK, "only %s may start rollouts, export the store or delete claims",
			strings.Join(access.Admin, " and "))
	}
}
