package decisions

import (
	"cmp"
	"time"
)

// OwnRefusal is all that a server's own project may read of its refusal. It names no host or pool,
// and has no number, which would tell how busy other projects are.
type OwnRefusal struct {
	At        time.Time `json:"at"`
	RequestID string    `json:"request_id,omitempty"`
	ServerID  string    `json:"server_id,omitempty"`
	Name      string    `json:"name,omitempty"`
	// Move says that the server was to be resized, migrated, evacuated or unshelved.
	Move    bool   `json:"move,omitempty"`
	Outcome string `json:"outcome"`
	Reason  string `json:"reason"`
}

// ForTenant words a record that is not placed.
func (r *Record) ForTenant() OwnRefusal {
	server := r.firstServer()
	for _, s := range r.Each() {
		if s.ID == r.Matched {
			server = s
		}
	}
	return OwnRefusal{
		At: r.At, RequestID: r.RequestID, ServerID: server.ID, Name: server.Name, Move: r.Request.Move,
		Outcome: r.Outcome, Reason: cmp.Or(r.public, "only an operator can read the reason; give them the request id"),
	}
}

// OwnRefusals returns up to limit of the selected refusals, newest first. The query must name the project.
func (v *View) OwnRefusals(q Query, limit int) (found []OwnRefusal) {
	q.refusals, q.DryRun = true, new(false)
	for r := range v.scan(v.real, q) {
		// Until Nova accepts a boot, its flavor may be another project's, whose size the reason would tell.
		if r.told || len(r.Request.InstanceIDs)+len(r.Servers) > 0 {
			if found = append(found, r.ForTenant()); len(found) == limit {
				break
			}
		}
	}
	return found
}
