package rollout

import (
	"context"
	"maps"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// Plan is what a rollout would do if it ran alone, now, and every host took as long.
type Plan struct {
	Action Action `json:"action"`
	Budget int    `json:"budget"`
	Waves  []Wave `json:"waves"`
	// CopyGB adds up the moves: memory, local disks and volumes.
	CopyGB float64 `json:"copy_gb"`
	// Fits says that every server and volume that must move has a place.
	Fits bool `json:"fits"`
	// Problems would each stop a host. Warnings would not.
	Problems []Remark `json:"problems"`
	Warnings []Remark `json:"warnings"`
}

// Wave is the hosts, or in a repair the servers, that have slots together.
type Wave struct {
	Hosts   []string `json:"hosts"`
	Moves   []Move   `json:"moves"`
	Returns []Move   `json:"returns"`
}

// Remark is about one host, or in a repair one server.
type Remark struct {
	Host    string `json:"host"`
	Message string `json:"message"`
}

// dryRun runs the rules and the choices of a rollout on a copy of the cloud.
type dryRun struct {
	*Engine
	r       *rollout
	sandbox *scheduler.Sandbox
	servers map[string]*Server
	volumes []hoststate.Volume
	plan    Plan
}

// Plan changes nothing, and goes on past a host that would fail.
func (e *Engine) Plan(ctx context.Context, spec Spec) (*Plan, error) {
	r, f, err := e.draft(ctx, spec)
	if err != nil {
		return nil, err
	}
	p := &dryRun{
		Engine: e, r: r, servers: map[string]*Server{}, plan: Plan{Action: spec.Action, Budget: r.Budget, Fits: true},
	}
	if err := p.copyCloud(ctx); err != nil {
		return nil, unavailable(err)
	}
	if spec.Action != Repair && (!f.hook || spec.Join && !f.joinHook) {
		p.plan.Problems = append(p.plan.Problems,
			Remark{Message: "rollout.hook, or for join rollout.join_hook, is not set in Berth's configuration"})
	}
	if _, evicts := e.Cloud.(Evictor); evicts && spec.Action == Maintain {
		p.plan.Warnings = append(p.plan.Warnings,
			Remark{Message: "kube-scheduler places evicted pods, so whether they fit is not checked"})
	}
	f.hook, f.joinHook = true, true
	r.State, r.Spec.MaxFailures = Running, new(MaxNames+1)
	for {
		advance(rollouts{r}, f, r.CreatedAt)
		wave := slices.DeleteFunc(slices.Clone(r.items), func(it *item) bool { return !it.Step.holdsSlot() })
		if len(wave) == 0 {
			break
		}
		if err := p.runWave(ctx, wave, f); err != nil {
			return nil, unavailable(err)
		}
	}
	for _, it := range r.items {
		switch {
		case it.Step == AwaitingSlot:
			p.plan.Problems = append(p.plan.Problems, Remark{it.Name, "would get no slot: " + it.waiting})
		case it.Step == StepFailed:
			p.plan.Problems = append(p.plan.Problems, Remark{it.Name, it.Error})
		case it.TakenAt.IsZero():
			p.plan.Warnings = append(p.plan.Warnings, Remark{it.Name, "is in service already"})
		}
	}
	return &p.plan, nil
}

func (p *dryRun) copyCloud(ctx context.Context) (err error) {
	if p.r.Spec.Action == Add {
		return nil
	}
	if p.sandbox, err = p.Scheduler.Sandbox(); err != nil {
		return err
	}
	servers, err := p.Cloud.Servers(ctx, "")
	if err != nil {
		return err
	}
	for i := range servers {
		p.servers[servers[i].ID] = &servers[i]
	}
	p.volumes, err = p.Cloud.Volumes(ctx)
	return err
}

func (p *dryRun) chooser() chooser {
	return p.Engine.chooser(rollouts{p.r}, p.sandbox.Scheduler, &p.r.Spec)
}

func (p *dryRun) runWave(ctx context.Context, items []*item, f *facts) error {
	var wave Wave
	for _, it := range items {
		var err error
		switch it.Step {
		case Draining:
			err = p.drain(ctx, it)
		case Moving:
			wave.Hosts = append(wave.Hosts, it.Name)
			err = p.repair(ctx, it)
		default:
		}
		if err != nil {
			return err
		}
		wave.Hosts, wave.Moves = append(wave.Hosts, it.Hosts...), append(wave.Moves, it.Moves...)
	}
	for _, it := range items {
		it.Step = StepSucceeded
		for _, host := range it.Hosts {
			f.hosts[host] = hostFacts{known: true, up: true, enabled: true}
		}
	}
	for _, it := range items {
		moved := len(it.Moves)
		if err := p.bringBack(ctx, it); err != nil {
			return err
		}
		wave.Returns = append(wave.Returns, it.Moves[moved:]...)
	}
	p.plan.Waves = append(p.plan.Waves, wave)
	return ctx.Err()
}

func (p *dryRun) remark(it *item, choice Choice, message string) {
	if choice == AcceptOutage {
		p.plan.Warnings = append(p.plan.Warnings, Remark{it.Name, message})
	} else {
		p.plan.Problems = append(p.plan.Problems, Remark{it.Name, message})
	}
}

func (p *dryRun) drain(ctx context.Context, it *item) error {
	c := p.chooser()
	here := maps.Clone(p.servers)
	maps.DeleteFunc(here, func(_ string, server *Server) bool { return !slices.Contains(it.Hosts, server.Host) })
	for _, id := range slices.Sorted(maps.Keys(here)) {
		if _, evicts := p.Cloud.(Evictor); evicts && here[id].Stuck == "" {
			it.Moves = append(it.Moves, Move{Server: id, From: here[id].Host})
			continue
		}
		move, err := c.evacuation(ctx, here[id], nil)
		if refused(err) {
			p.plan.Fits = false
			p.remark(it, p.r.Spec.Unmovable, unmovableProblem(id, err))
		} else if err := p.apply(ctx, it, err, move); err != nil {
			return err
		}
	}
	sole, err := c.soleCopies(p.volumes, it.Hosts)
	for _, volume := range sole {
		if p.r.Spec.SoleCopy != Migrate {
			p.remark(it, p.r.Spec.SoleCopy, soleCopyProblem(&volume))
			continue
		}
		var host string
		if server := p.servers[volume.AttachedTo[0]]; server != nil {
			host = server.Host
		}
		move, err := c.evacuateVolume(ctx, volume, host)
		if err := p.apply(ctx, it, err, move); err != nil {
			return err
		}
	}
	return err
}

func (p *dryRun) repair(ctx context.Context, it *item) error {
	server := p.servers[it.Name]
	if server == nil {
		return nil
	}
	moves, err := p.chooser().repairMoves(ctx, server)
	return p.apply(ctx, it, err, moves...)
}

func (p *dryRun) bringBack(ctx context.Context, it *item) error {
	for _, id := range it.displaced() {
		move, err := p.chooser().moveBack(ctx, p.servers[id], it.Hosts)
		if err == nil && move != nil {
			err = p.apply(ctx, it, nil, *move)
		}
		if refused(err) {
			p.remark(it, AcceptOutage, id+" would stay away from its data: "+err.Error())
		} else if err != nil {
			return err
		}
	}
	return nil
}

// apply makes chosen moves in the sandbox, or notes why none could be chosen.
func (p *dryRun) apply(ctx context.Context, it *item, choosing error, moves ...Move) error {
	if refused(choosing) {
		p.plan.Fits = false
		p.remark(it, Stop, choosing.Error())
		return nil
	} else if choosing != nil {
		return choosing
	}
	for _, move := range moves {
		if err := ctx.Err(); err != nil {
			return err
		}
		if server := p.servers[move.Server]; move.Volume == "" {
			p.sandbox.MoveInstance(server.ID, &server.Request, move.From, move.To)
			server.Host = move.To
		} else {
			p.sandbox.MoveVolume(move.CopyGB, move.From, move.To)
			p.relocate(move, p.volumes)
			if server != nil {
				p.relocate(move, server.Volumes)
			}
		}
		it.Moves = append(it.Moves, move)
		p.plan.CopyGB += move.CopyGB
	}
	return nil
}

func (*dryRun) relocate(move Move, volumes []hoststate.Volume) {
	if at := slices.IndexFunc(volumes, func(v hoststate.Volume) bool { return v.ID == move.Volume }); at >= 0 {
		volumes[at].Host, volumes[at].Cluster = move.To, ""
	}
}
