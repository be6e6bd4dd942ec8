package doctor

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/uuid"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/openstack/messaging"
	"github.com/berth/berth/internal/openstack/novadb"
)

// NovaRPC is what Berth needs to stand in for nova-scheduler, or with Broker.Shadow to watch it.
type NovaRPC struct {
	Broker    messaging.Options
	Databases novadb.Options
	// Delegated is filter_scheduler.delegated_filters.
	Delegated []string
}

// forServing is the status of a fault that matters only in serve mode.
func (n *NovaRPC) forServing() Status {
	if n.Broker.Shadow {
		return Warning
	}
	return Failed
}

// checkFilters warns of delegated filters in shadow mode. In serve mode such settings do not even load.
func (n *NovaRPC) checkFilters(r *Report) {
	if len(n.Delegated) == 0 || !n.Broker.Shadow {
		r.note("filters", OK, "none is left to nova-scheduler")
		return
	}
	r.note("filters", Warning, "nova_rpc.mode serve cannot start, as no nova-scheduler would apply "+
		"filter_scheduler.delegated_filters: %s", strings.Join(n.Delegated, ", "))
}

func (n *NovaRPC) checkBroker(ctx context.Context, r *Report) {
	found, err := messaging.Check(ctx, n.Broker)
	if err != nil {
		r.note("broker", Failed, "%s", strings.ReplaceAll(err.Error(), "\n", "; "))
		return
	}
	n.judgeBroker(r, found)
}

func (n *NovaRPC) judgeBroker(r *Report, found messaging.Report) {
	if reached := strings.Join(found.Reached, ", "); found.Unverified {
		r.note("broker", Warning, "logged in at %s, but set ssl_ca_file, or any certificate passes", reached)
	} else {
		r.note("broker", OK, "logged in at %s", reached)
	}
	for _, err := range found.Unreached {
		r.note("broker", Warning, "%v", err)
	}
	switch {
	case found.Mismatch != nil:
		r.note("queue", n.forServing(), "%v", found.Mismatch)
	case !found.Exists:
		r.note("queue", Warning, "there is no queue %s yet; is this the virtual host of Nova's API?", n.Broker.Topic)
	default:
		r.note("queue", OK, "%s matches the settings; waiting calls: %d", n.Broker.Topic, found.Waiting)
	}
	others := found.Consumers - found.Replicas
	counts := fmt.Sprintf("Berth: %d, others: %d", found.Replicas, others)
	switch {
	case n.Broker.Shadow && others == 0:
		r.note("consumers", Warning, "%s; start nova-scheduler, or a shadow has nothing to compare with", counts)
	case !n.Broker.Shadow && others > 0:
		r.note("consumers", Warning, "%s; stop nova-scheduler, or it takes a share of the calls", counts)
	default:
		r.note("consumers", OK, "%s", counts)
	}
}

func (n *NovaRPC) checkDatabases(ctx context.Context, r *Report) {
	cells, err := novadb.Open(n.Databases)
	if err != nil {
		r.note("database", Failed, "%v", err)
		return
	}
	defer cells.Close()
	for _, f := range cells.Check(ctx) {
		if f.Err != nil {
			r.note("database", Failed, "%v", f.Err)
		} else {
			r.note("database", OK, "%s: %s", f.Database, f.Detail)
		}
	}
}

// checkPlacement sends requests that can do nothing. Placement applies its policy first, so the refusal tells.
func (n *NovaRPC) checkPlacement(ctx context.Context, r *Report, session *openstack.Session) {
	const name = "allocations"
	nobody, empty := session.Placement("allocations", uuid.NewString()), struct{}{}
	candidates := session.Placement("allocation_candidates")
	var lacking []string
	for _, probe := range []struct {
		rule, method string
		call         openstack.Call
		body         any
		allowed      int
	}{
		{"allocations:list", http.MethodGet, nobody, nil, http.StatusOK},
		{"allocations:update", http.MethodPut, nobody, empty, http.StatusBadRequest},
		{"allocations:manage", http.MethodPost, session.Placement("allocations"), empty, http.StatusBadRequest},
		{"allocations:delete", http.MethodDelete, nobody, nil, http.StatusNotFound},
		{"allocation_candidates:list", http.MethodGet, candidates, nil, http.StatusBadRequest},
	} {
		err := probe.call.Do(ctx, probe.method, probe.body, nil)
		if status := openstack.Status(err); status == http.StatusForbidden {
			lacking = append(lacking, "placement:"+probe.rule)
		} else if err != nil && status != probe.allowed {
			r.note(name, Failed, "%v", err)
			return
		}
	}
	if lacking != nil {
		r.note(name, n.forServing(), "Placement's policy refuses the account %s", strings.Join(lacking, ", "))
		return
	}
	r.note(name, OK, "the account may read and write allocations in Placement")
}
