package locality

import "context"

// Current returns the best report that can be had without calling a live cloud, or nil.
func (m *Monitor) Current(ctx context.Context) *Report {
	if m.interval == 0 {
		_, _ = m.Report(ctx) // After a failure the last good report stays, and shows its age.
	}
	return m.Latest()
}

// Server returns the server with an id, or nil. The report may be nil.
func (r *Report) Server(id string) *Server {
	if r == nil {
		return nil
	}
	if at, found := r.find(id); found {
		return &r.Servers[at]
	}
	return nil
}
