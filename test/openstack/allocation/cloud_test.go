//go:build openstack

// Package allocation tests candidates, claims and routed networks against the real Placement and Neutron.
package allocation

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/openstack/placement"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

type (
	object    = cloudtest.Object
	amounts   = map[string]int64
	resources = map[string]amounts
	consumers = map[string]placement.Consumer
)

// cloud makes providers that belong to no compute node, so that Nova never uses them.
type cloud struct {
	*placement.Client
	session *openstack.Session
	account *cloudtest.Account
	api     berthtest.Client
}

func TestMain(m *testing.M) {
	if err := os.Setenv("OS_CLIENT_CONFIG_FILE", cloudtest.CloudsYAML()); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func newCloud(t testing.TB) *cloud {
	account := cloudtest.SignIn(t, cloudtest.Setting("SERVICE_CLOUD", "service"))
	session, err := openstack.Open(account.Cloud, openstack.Options{})
	require.NoError(t, err)
	t.Cleanup(session.Close)
	api := account.Placement.With("OpenStack-API-Version", "placement 1.36")
	return &cloud{placement.New(session), session, account, api}
}

func newID() string {
	var b [16]byte
	_, _ = rand.Read(b[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// add puts a provider into Placement, with a consumer for its usage, until the test ends.
func (c *cloud) add(t testing.TB, p hoststate.Provider, aggregates ...string) {
	body := object{"uuid": p.ID, "name": "berth-test-" + p.ID}
	if p.ParentID != "" {
		body["parent_provider_uuid"] = p.ParentID
	}
	c.api.Must(t, http.MethodPost, "/resource_providers", body, nil)
	path := "/resource_providers/" + p.ID
	t.Cleanup(func() { c.api.Must(t, http.MethodDelete, path, nil, nil) })

	inventories, used := object{}, amounts{}
	for class, i := range p.Inventories {
		inventories[class] = object{
			"total": i.Total, "reserved": i.Reserved, "allocation_ratio": i.AllocationRatio,
			"min_unit": i.MinUnit, "max_unit": i.MaxUnit, "step_size": i.StepSize,
		}
		if i.Used > 0 {
			used[class] = i.Used
		}
	}
	generation := 0
	put := func(part string, value any, count int) {
		if count > 0 {
			body := object{part: value, "resource_provider_generation": generation}
			c.api.Must(t, http.MethodPut, path+"/"+part, body, nil)
			generation++
		}
	}
	put("inventories", inventories, len(inventories))
	put("traits", p.Traits, len(p.Traits))
	put("aggregates", aggregates, len(aggregates))
	if len(used) > 0 {
		require.NoError(t, c.Set(t.Context(), consumers{c.newConsumer(t): c.holding(resources{p.ID: used}, nil)}))
	}
}

// newConsumer returns an id whose allocations are deleted when the test ends.
func (c *cloud) newConsumer(t testing.TB) string {
	id := newID()
	t.Cleanup(func() { c.api.Call(t, http.MethodDelete, "/allocations/"+id, nil) })
	return id
}

func (c *cloud) holding(held resources, generation *int64) placement.Consumer {
	return placement.Consumer{
		Resources: held, Generation: generation, ProjectID: c.account.ProjectID, UserID: c.account.UserID,
	}
}

func stock(total, step int64) hoststate.Inventory {
	return hoststate.Inventory{
		Resource: hoststate.Resource{Total: total, MaxUnit: total, AllocationRatio: 1}, MinUnit: 1, StepSize: step,
	}
}
