package topology

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/specmatch"
)

// ErrUnknownAlias is wrapped by [Derive] when a flavor names a PCI alias that is not configured.
var ErrUnknownAlias = errors.New("no such alias in [pci] alias")

const (
	keyAlias = "pci_passthrough:alias"
	// maxAliasRequests bounds the entries of that extra spec.
	maxAliasRequests = 128
)

var (
	pciPolicies = []string{required, legacy, preferred, socket}
	hexID       = regexp.MustCompile(`^[0-9a-fA-F]{4}$`)
	anyText     = regexp.MustCompile(``)
	// aliasKeys has what an alias may say.
	aliasKeys = map[string]*regexp.Regexp{
		"name": regexp.MustCompile(`(?s)^.{1,256}$`), "vendor_id": hexID, "product_id": hexID,
		"capability_type": regexp.MustCompile(`^pci$`), "device_type": regexp.MustCompile(`^type-(PCI|PF|VF)$`),
		"numa_policy": regexp.MustCompile(`^(` + strings.Join(pciPolicies, "|") + `)$`),
		tagLive:       regexp.MustCompile(`(?i)^\s*(1|t|true|on|y|yes|0|f|false|off|n|no)\s*$`),
		tagClass:      anyText, "traits": anyText,
	}
)

// pciRequests reads the flavor's list of alias:count.
func (a *asked) pciRequests(lines []string) (requests []hoststate.PCIRequest, err error) {
	flavor, image := a.choice("pci_numa_affinity_policy", pciPolicies...)
	if flavor != "" && image != "" && flavor != image {
		a.refuse("the flavor and the image differ on pci_numa_affinity_policy")
	}
	list, asks := a.specs[keyAlias]
	if !asks || a.err != nil {
		return nil, a.err
	}
	if strings.Count(list, ",") >= maxAliasRequests {
		return nil, fmt.Errorf("%s has more than %d entries", keyAlias, maxAliasRequests)
	}
	aliases, err := parseAliases(lines)
	if err != nil {
		return nil, err
	}
	for entry := range strings.SplitSeq(list, ",") {
		name, amount, _ := strings.Cut(entry, ":")
		count, valid := integer(amount)
		if !valid || count < 0 {
			return nil, fmt.Errorf("%s: %.80q is not name:count", keyAlias, entry)
		}
		request, known := aliases[strings.TrimSpace(name)]
		if !known {
			return nil, fmt.Errorf("%s %.80q: %w", keyAlias, name, ErrUnknownAlias)
		}
		request.Count, request.NUMAPolicy = count, cmp.Or(flavor, image, request.NUMAPolicy)
		requests = append(requests, request)
	}
	return requests, nil
}

// parseAliases returns a request for each name. Lines of the same name are alternatives.
func parseAliases(lines []string) (map[string]hoststate.PCIRequest, error) {
	aliases := map[string]hoststate.PCIRequest{}
	for i, line := range lines {
		var spec map[string]string
		err := json.Unmarshal([]byte(line), &spec, jsontext.AllowDuplicateNames(true))
		if err != nil || spec["name"] == "" {
			return nil, fmt.Errorf("[pci] alias %d is not a JSON object of strings with a name", i+1)
		}
		for key, value := range spec {
			if valid := aliasKeys[key]; valid == nil || !valid.MatchString(value) {
				return nil, fmt.Errorf("[pci] alias %d cannot have %s %q", i+1, key, value)
			}
		}
		name, policy := strings.TrimSpace(spec["name"]), cmp.Or(spec["numa_policy"], legacy)
		if kind := spec["device_type"]; kind != "" {
			spec[tagType] = kind
		}
		if live, set := spec[tagLive]; set {
			spec[tagLive] = fmt.Sprint(specmatch.IsTrue(live))
		}
		for _, key := range [...]string{"name", "numa_policy", "device_type"} {
			delete(spec, key)
		}
		alias, seen := aliases[name]
		if seen && (alias.NUMAPolicy != policy || spec[tagType] == "" || alias.Specs[0][tagType] != spec[tagType]) {
			return nil, fmt.Errorf("each [pci] alias named %s must have the same device_type and numa_policy", name)
		}
		aliases[name] = hoststate.PCIRequest{Alias: name, NUMAPolicy: policy, Specs: append(alias.Specs, spec)}
	}
	return aliases, nil
}
