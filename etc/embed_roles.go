package etc

import "embed"

// KubernetesRoles has the manifests with Berth's rights, which `berth doctor` checks a cluster against.
//
//go:embed kubernetes/rbac*.yaml
var KubernetesRoles embed.FS
