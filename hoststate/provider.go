package hoststate

// Provider is a resource provider in Placement.
type Provider struct {
	ID string
	// ParentID is empty for a root.
	ParentID string
	// Shared says that the provider is outside the host's tree, and shares with it.
	Shared      bool
	Inventories map[string]Inventory
	Traits      []string
}

// Inventory is a provider's stock of one resource class. Its AllocationRatio is never 0.
type Inventory struct {
	Resource
	MinUnit, StepSize int64
}

// Allocation is what one instance takes from the providers of one host: Placement's allocation request.
type Allocation struct {
	// Resources has the amounts by provider and class.
	Resources map[string]map[string]int64 `json:"resources"`
	// Mappings has the providers that serve each request group, by the group's suffix.
	Mappings map[string][]string `json:"mappings,omitempty"`
}

// RequestGroup is what a port, an accelerator or a PCI device needs from one provider.
type RequestGroup struct {
	// RequesterID is the group's suffix in a query and in an [Allocation].
	RequesterID     string
	Resources       map[string]int64
	RequiredTraits  []string
	ForbiddenTraits []string
	// MemberOf lists sets of aggregates. The provider is in one of each set.
	MemberOf            [][]string
	ForbiddenAggregates []string
	InTree              string
	// AnyProviders says that the resources may come from several providers.
	AnyProviders bool
}
