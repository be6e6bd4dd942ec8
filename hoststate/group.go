package hoststate

// Policy is a server group's placement rule.
type Policy string

// Nova's server group policies.
const (
	Affinity         Policy = "affinity"
	AntiAffinity     Policy = "anti-affinity"
	SoftAffinity     Policy = "soft-affinity"
	SoftAntiAffinity Policy = "soft-anti-affinity"
)

// Group is a server group.
type Group struct {
	ID string
	// ProjectID is empty for a group that any project may use.
	ProjectID string
	Policy    Policy
	Members   []string
	// MaxServersPerHost applies to anti-affinity; 0 means 1.
	MaxServersPerHost int
}
