package filters

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
)

type (
	host    = hoststate.Host
	request = hoststate.Request
	texts   = map[string]string
)

// scenario is one row of a filter's table. With neither pass nor err set, the
// filter must say that it does not apply.
type scenario struct {
	options Options
	req     request
	// unknown lists the facts that the source lacks.
	unknown []hoststate.Fact

	pass []string
	// reasons holds the reasons of some of the hosts that do not pass.
	reasons texts
	err     error
}

var nobody = []string{}

func run(t *testing.T, filter string, cloud hoststate.Cloud, table map[string]scenario) {
	t.Helper()
	for name, c := range table {
		t.Run(name, func(t *testing.T) {
			cloud.Unknown = c.unknown
			s := snapshot(&cloud)
			check, err := prepare(t, filter, c.options, &c.req, s)
			require.Equal(t, c.err, err)
			if err != nil {
				return
			}
			if c.pass == nil {
				require.Nil(t, check)
				return
			}
			require.NotNil(t, check)
			assert.Equal(t, c.pass, passing(s, s.All(), check))
			if narrower, ok := check.(Narrower); ok {
				assert.Equal(t, c.pass, narrowed(s, s.All(), narrower), "Narrow")
			}
			for name, reason := range c.reasons {
				assert.Equal(t, reason, check.Reason(s.Host(name)))
			}
		})
	}
}

func snapshot(cloud *hoststate.Cloud) *hoststate.Snapshot {
	return &hoststate.NewEditor(cloud, hoststate.Settings{DefaultZone: "nova", RAMRatio: 1.5}).Snapshot
}

// prepare takes a built-in filter as far as the scheduler does before it judges hosts.
func prepare(t require.TestingT, name string, options Options, req *request, s *hoststate.Snapshot) (Check, error) {
	at := slices.IndexFunc(Builtin(), func(d Definition) bool { return d.Name == name })
	require.GreaterOrEqual(t, at, 0, "no filter is named %s", name)
	filter, err := Builtin()[at].New(options)
	require.NoError(t, err)
	check, err := filter(context.Background(), req)
	if binder, ok := check.(Binder); ok && err == nil {
		err = binder.Bind(s)
	}
	return check, err
}

func passing(s *hoststate.Snapshot, among *hoststate.Set, check Check) []string {
	names := []string{}
	for index := range among.All() {
		if check.Passes(s.At(index)) {
			names = append(names, s.At(index).Name)
		}
	}
	return names
}

func narrowed(s *hoststate.Snapshot, among *hoststate.Set, narrower Narrower) []string {
	var set hoststate.Set
	set.CopyFrom(among)
	narrower.Narrow(s, &set)
	names := []string{}
	for index := range set.All() {
		names = append(names, s.At(index).Name)
	}
	return names
}

func named(names ...string) []host {
	hosts := make([]host, len(names))
	for i, name := range names {
		hosts[i].Name = name
	}
	return hosts
}

func withSpecs(specs texts) request { return request{Flavor: hoststate.Flavor{ExtraSpecs: specs}} }

func withImage(properties texts) request {
	return request{Image: hoststate.Image{Properties: properties}}
}

func withHint(key string, values ...string) request {
	return request{Hints: hoststate.Hints{key: values}}
}

// aggregated returns a cloud in which each host has an aggregate of its own for each set of metadata.
func aggregated(metadata map[string][]texts) (cloud hoststate.Cloud) {
	for name, sets := range metadata {
		cloud.Hosts = append(cloud.Hosts, host{Name: name})
		for _, set := range sets {
			cloud.Aggregates = append(cloud.Aggregates, hoststate.Aggregate{Hosts: []string{name}, Metadata: set})
		}
	}
	return cloud
}

func unexposed(fact hoststate.Fact) error {
	return &Delegated{Why: "the cloud does not expose " + string(fact)}
}

func TestErrorTexts(t *testing.T) {
	assert.EqualError(t, &Refusal{Cause: "shared"}, "shared")
	assert.EqualError(t, &Refusal{Cause: "shared", Detail: "ceph"}, "shared (ceph)")
	assert.EqualError(t, &Delegated{Why: "NUMA"}, "NUMA")
	assert.EqualError(t, badRequestf("bad %s", "hint"), "bad hint")
}
