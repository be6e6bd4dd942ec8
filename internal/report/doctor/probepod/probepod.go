// Package probepod has what the extender and the webhook know of the pod with which `berth doctor` tests them.
package probepod

import "strings"

const (
	// NamePrefix starts the pod's name.
	NamePrefix = "berth-doctor-probe-"
	// Reason is what the extender answers for every node that is offered to the pod.
	Reason = "node(s) were kept from the doctor's probe (Berth)"
)

// HasName reports whether a pod of this name is the doctor's.
func HasName(name string) bool { return strings.HasPrefix(name, NamePrefix) }
