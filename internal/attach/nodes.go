package attach

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/support/hook"
)

// NodeOptions say how a volume is attached to a node.
type NodeOptions struct {
	// Mode is "rw" or "ro".
	Mode string
	// Connector describes the node to Cinder's driver.
	Connector map[string]any
}

func (o NodeOptions) digest() string {
	canonical, _ := json.Marshal([]any{o.Mode, o.Connector}) // The connector was read as JSON.
	return fmt.Sprintf("%.16x", sha256.Sum256(canonical))
}

// Hook connects and disconnects volumes on a node. [hook.Hook] is one.
type Hook interface {
	Run(ctx context.Context, call hook.Call) (hook.Result, error)
}

// Nodes is the [Executor] and [Repairer] for nodes that Nova does not manage.
type Nodes struct {
	Cinder Cinder
	Hook   Hook
	// Concurrency bounds one node's calls to Cinder.
	Concurrency int
	Log         *slog.Logger

	connections connections
}

// Load implements [Repairer].
func (n *Nodes) Load(ctx context.Context, tables store.Tables, abort func(error)) error {
	return n.connections.load(ctx, tables, abort)
}

// Unsettled implements [Repairer].
func (n *Nodes) Unsettled() []string { return n.connections.unsettled() }

// Connections lists a node's, also those on their way in or out.
func (n *Nodes) Connections(node string) []Connection { return n.connections.of(node) }

// volumeSteps is the steps that are left for one volume.
type volumeSteps struct {
	steps []*Step
	// change is set while the first step waits for the hook.
	change *Connection
}

// finish ends the first step.
func (v *volumeSteps) finish(outcome Outcome) {
	v.steps, v.change = slices.Concat(v.steps[0].Finish(outcome), v.steps[1:]), nil
}

// Execute needs one round, and so one call of the hook, unless a volume has to be
// disconnected before it can be connected in another way.
func (n *Nodes) Execute(ctx context.Context, node string, steps []*Step) {
	var volumes []*volumeSteps
	for _, step := range steps {
		if i := slices.IndexFunc(volumes, func(v *volumeSteps) bool { return v.steps[0].VolumeID == step.VolumeID }); i >= 0 {
			volumes[i].steps = append(volumes[i].steps, step)
		} else {
			volumes = append(volumes, &volumeSteps{steps: []*Step{step}})
		}
	}
	for ctx.Err() == nil {
		each(volumes, n.Concurrency, func(v *volumeSteps) { n.advance(ctx, v) })
		if volumes = slices.DeleteFunc(volumes, func(v *volumeSteps) bool { return v.change == nil }); len(volumes) == 0 {
			return
		}
		n.apply(ctx, node, volumes)
	}
}

// advance finishes a volume's steps up to one that needs the hook.
func (n *Nodes) advance(ctx context.Context, v *volumeSteps) {
	for len(v.steps) > 0 && v.change == nil && ctx.Err() == nil {
		if v.steps[0].Action == Attach {
			n.prepareAttach(ctx, v)
		} else {
			n.prepareDetach(ctx, v)
		}
	}
}

func (n *Nodes) prepareAttach(ctx context.Context, v *volumeSteps) {
	step := v.steps[0]
	held, found := n.connections.held(step.Target.Name, step.VolumeID)
	if !found {
		n.create(ctx, v)
		return
	}
	switch exists, err := n.stillAttached(ctx, step, held); {
	case err != nil:
		v.finish(failed(err))
	case !exists:
		n.connections.drop(ctx, held)
	case held.Digest != step.Options.digest():
		v.finish(failed(failuref(http.StatusConflict, codeConflict,
			"the volume is attached to this node with another mode or connector; detach it first")))
	default:
		v.finish(held.already())
	}
}

func (c Connection) already() Outcome {
	outcome := c.outcome()
	outcome.Saved = Already
	return outcome
}

// stillAttached authorises a step on a held volume, and tells whether Cinder still has
// the attachment, which someone else may have deleted.
func (n *Nodes) stillAttached(ctx context.Context, step *Step, held Connection) (bool, error) {
	volume, err := n.Cinder.Volume(step.traced(ctx), step.Caller, step.VolumeID)
	if err == nil && slices.Contains(volume.AttachmentIDs, held.AttachmentID) {
		return true, nil
	}
	if err == nil || statusOf(err) == http.StatusNotFound {
		if _, err := n.Cinder.Attachment(ctx, held.AttachmentID); statusOf(err) == http.StatusNotFound {
			return false, nil
		}
	}
	return true, err
}

// create makes the attachment with the caller's token, which authorises the step.
func (n *Nodes) create(ctx context.Context, v *volumeSteps) {
	step := v.steps[0]
	serves := step.operationIDs()
	c := Connection{
		Mark: serves[0], Node: step.Target.Name, VolumeID: step.VolumeID, Phase: creating,
		Mode: step.Options.Mode, Digest: step.Options.digest(), Serves: serves,
	}
	if !n.connections.save(ctx, c) {
		return
	}
	attachment, err := n.Cinder.Create(step.traced(ctx), step.Request, c.Mark)
	if err != nil {
		n.abandon(ctx, c, err)
		v.finish(failed(err))
		return
	}
	c.AttachmentID, c.info = attachment.ID, attachment.Info
	v.change = new(c.in(connecting))
}

func (n *Nodes) prepareDetach(ctx context.Context, v *volumeSteps) {
	step := v.steps[0]
	held, found := n.connections.held(step.Target.Name, step.VolumeID)
	step.Undone = slices.DeleteFunc(step.Undone, func(attach *Step) bool {
		err := n.wouldAttach(ctx, attach, found)
		if err != nil {
			attach.Finish(failed(err))
		}
		return err != nil
	})
	if !found {
		if _, err := n.Cinder.Volume(step.traced(ctx), step.Caller, step.VolumeID); err != nil {
			v.finish(failed(err))
		} else {
			v.finish(Outcome{Saved: Already})
		}
		return
	}
	switch exists, err := n.stillAttached(ctx, step, held); {
	case err != nil:
		v.finish(failed(err))
	case exists && n.restores(ctx, v.steps[1:], held):
		v.finish(Outcome{Saved: Undone})
		v.finish(held.already())
	default:
		held.Serves = step.operationIDs()
		v.change = new(held.in(disconnecting))
	}
}

// wouldAttach authorises an attach that will not be run.
func (n *Nodes) wouldAttach(ctx context.Context, attach *Step, held bool) error {
	volume, err := n.Cinder.Volume(attach.traced(ctx), attach.Caller, attach.VolumeID)
	if err == nil && !held && !volume.attachable() {
		return failuref(http.StatusBadRequest, codeRefused,
			"the volume cannot be attached while it is %s", volume.Status)
	}
	return err
}

// restores reports whether the next step would put a connection back as it is.
func (n *Nodes) restores(ctx context.Context, next []*Step, held Connection) bool {
	return len(next) > 0 && next[0].Action == Attach && next[0].Options.digest() == held.Digest &&
		n.wouldAttach(ctx, next[0], true) == nil
}
