package scheduler

import (
	"context"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/claims"
	"github.com/berth/berth/internal/scheduler/decide"
)

// What a [Trial] works with.
type (
	Job    = decide.Job
	Choice = decide.Choice
)

// Trial is a private copy of the host state, on which placements are tried with the real chain and
// taken back. Claims count as if the cloud had reported them. It serves one goroutine.
type Trial struct {
	chain   *Chain
	catalog trialCatalog
	editor  *hoststate.Editor
	tx      *claims.Tx
	groups  []hoststate.Group
	undo    []func()
}

// Trial copies the present state.
func (s *Scheduler) Trial() (*Trial, error) {
	if err := s.Ready(); err != nil {
		return nil, err
	}
	box, err := s.Sandbox()
	if err != nil {
		return nil, err
	}
	return box.Trial()
}

// Trial uses the sandbox itself, which must hold no claims, and must wait until all is undone.
func (b *Sandbox) Trial() (*Trial, error) {
	t := &Trial{chain: new(*b.Chain()), groups: b.groups}
	t.chain.SkipExplanations = true
	b.Edit(func(editor *hoststate.Editor) { t.editor = editor })
	t.catalog = trialCatalog{b.catalog, map[string]*hoststate.Group{}}
	return t, decide.OrNil(b.Read(func(tx *claims.Tx) *Error { t.tx = tx; return nil }))
}

// trialCatalog gives out one private copy of each group, which placed instances can join.
type trialCatalog struct {
	knownGroups
	groups map[string]*hoststate.Group
}

func (c trialCatalog) Group(ctx context.Context, id string) (*hoststate.Group, error) {
	if c.groups[id] == nil {
		group, err := c.knownGroups.Group(ctx, id)
		if group == nil {
			return nil, err
		}
		c.groups[id] = new(*group)
		c.groups[id].Members = slices.Clone(group.Members)
	}
	return c.groups[id], nil
}

// Snapshot returns the state as it is now. It changes with the trial.
func (t *Trial) Snapshot() *hoststate.Snapshot { return &t.editor.Snapshot }

// Chain returns the policy as it was when the state was copied.
func (t *Trial) Chain() *Chain { return t.chain }

// Groups returns the server group of each instance that is in one.
func (t *Trial) Groups() map[string]*hoststate.Group {
	groupOf := map[string]*hoststate.Group{}
	for i := range t.groups {
		for _, id := range t.groups[i].Members {
			groupOf[id] = &t.groups[i]
		}
	}
	return groupOf
}

// Prepare does the lookups for a request of one instance. The job can be tried any number of times.
func (t *Trial) Prepare(ctx context.Context, req *Request) (*Job, error) {
	return prepare(ctx, req, t.chain, t.catalog)
}

func prepare(ctx context.Context, req *Request, chain *Chain, catalog hoststate.Catalog) (*Job, error) {
	if err := decide.Validate(req); err != nil {
		return nil, err
	}
	job, err := decide.Resolve(ctx, req, chain, catalog)
	return job, decide.OrNil(err)
}

// Best is the scheduler's choice. If there is none, the error has the code NoValidHost and says why.
func (t *Trial) Best(ctx context.Context, job *Job) (*Choice, error) {
	choice, err := job.Choose(ctx, t.Snapshot(), t.tx.Instance(job, 0))
	if ended := ctx.Err(); ended != nil { // Whatever was found may have been cut short.
		return nil, decide.Ended(ended)
	}
	return choice, decide.OrNil(err)
}

// Passing sets hosts to all that pass the filters, wherever the data is. It costs less than Best.
func (t *Trial) Passing(ctx context.Context, job *Job, hosts *hoststate.Set) error {
	return decide.OrNil(job.Passing(ctx, t.Snapshot(), t.tx.Instance(job, 0), hosts))
}

// On returns the choice of one host, or nil if that does not pass the filters.
func (t *Trial) On(job *Job, host string) *Choice {
	return job.On(t.Snapshot(), t.tx.Instance(job, 0), host)
}

// Place counts a job's instance on the chosen host, with its pool space, and in its group.
func (t *Trial) Place(job *Job, choice *Choice) {
	id, h := job.IDs()[0], t.editor.Host(choice.Host)
	t.remember(h)
	t.editor.Take(h, usageOf(job, choice, ""))
	t.report(h, append(slices.Clip(h.Instances), id))
	t.join(job, choice, id)
}

// Hold is a quicker Place, for an instance of any id.
// Until it is undone, its host must not be changed by Place, Vacate or Fail.
func (t *Trial) Hold(job *Job, choice *Choice, id string) {
	h, usage := t.editor.Host(choice.Host), usageOf(job, choice, id)
	t.editor.Take(h, usage)
	t.undo = append(t.undo, func() { t.editor.Return(h, usage) })
	t.join(job, choice, id)
}

func usageOf(job *Job, choice *Choice, id string) hoststate.Usage {
	return hoststate.Usage{
		InstanceID: id, Resources: job.Terms.Resources, Topology: choice.Holding.Topology,
		ImageProperties: job.Terms.ImageProperties,
	}
}

// join counts an instance in its pools and its group.
func (t *Trial) join(job *Job, choice *Choice, id string) {
	for _, hold := range choice.Pools {
		t.HoldPool(hold.Pool, hold.SizeGB, hold.DataGB)
	}
	if group := job.Group(); group != nil && !slices.Contains(group.Members, id) {
		before := group.Members
		group.Members = append(slices.Clip(before), id)
		t.undo = append(t.undo, func() { group.Members = before })
	}
}

// Vacate takes an instance and its resources off a host. Its NUMA cells and devices stay taken,
// as no source tells which they are.
func (t *Trial) Vacate(host, instanceID string, resources map[string]int64) {
	if h := t.editor.Host(host); h != nil {
		t.remember(h)
		t.editor.Return(h, hoststate.Usage{Resources: resources})
		t.report(h, slices.DeleteFunc(slices.Clone(h.Instances), func(id string) bool { return id == instanceID }))
	}
}

// Fail takes a host down, and forgets its instances, so that their groups no longer count them there.
func (t *Trial) Fail(host string) {
	if h := t.editor.Host(host); h != nil {
		t.remember(h)
		down := *h
		down.Up, down.Enabled, down.Instances, down.Sizes = false, false, nil, nil
		t.editor.Put(hoststate.HostUpdate{Host: down, KeepPools: true})
	}
}

// HoldPool takes room in a pool, or gives it back if the sizes are negative. An unknown name is ignored.
func (t *Trial) HoldPool(name string, sizeGB, dataGB float64) {
	if pool := t.editor.Pool(name); pool != nil {
		held, heldData := pool.HeldGB, pool.HeldDataGB
		t.editor.SetHeld(pool, held+sizeGB, heldData+dataGB)
		t.undo = append(t.undo, func() { t.editor.SetHeld(pool, held, heldData) })
	}
}

// Savepoint names the present state, for Undo.
func (t *Trial) Savepoint() int { return len(t.undo) }

// Undo takes back all that was done since a savepoint.
func (t *Trial) Undo(savepoint int) {
	for _, undo := range slices.Backward(t.undo[savepoint:]) {
		undo()
	}
	t.undo = slices.Delete(t.undo, savepoint, len(t.undo))
}

func (t *Trial) remember(h *hoststate.Host) {
	before := hoststate.HostUpdate{Host: h.Export().Host, KeepPools: true}
	t.undo = append(t.undo, func() { t.editor.Put(before) })
}

// report puts a host anew, as if the cloud had reported it with these instances and its present usage.
func (t *Trial) report(h *hoststate.Host, instances []string) {
	update := hoststate.HostUpdate{Host: *h, KeepPools: true}
	update.Host.Instances = instances
	t.editor.Put(update)
}
