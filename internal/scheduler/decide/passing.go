package decide

import (
	"context"

	"github.com/berth/berth/hoststate"
)

// Passing sets hosts to all that pass the filters for an instance, wherever its data is.
func (j *Job) Passing(ctx context.Context, s *hoststate.Snapshot, instance Instance, hosts *hoststate.Set) *Error {
	p := j.newPass(s, instance)
	defer p.release()
	if err := p.applyFilters(ctx, nil); err != nil {
		return err
	}
	hosts.CopyFrom(&p.left)
	return nil
}

// On returns the choice of one host for an instance, without a weight, or nil if the host does not pass.
func (j *Job) On(s *hoststate.Snapshot, instance Instance, host string) *Choice {
	if !j.ask.Allows(host) {
		return nil
	}
	return j.Recheck(s, instance, &Choice{Host: host})
}

// Warnings lists what the request has that is ignored.
func (j *Job) Warnings() []string { return j.warnings }

// Delegated lists what only Nova can judge, as far as the job's passes so far have found.
func (j *Job) Delegated() []Delegation { return j.delegated }
