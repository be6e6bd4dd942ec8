package attach

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/v1"
	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/internal/support/hook"
	"github.com/berth/berth/internal/support/texts"
)

// hookInput and hookAnswer are the hook's contract, which docs/attachments.md gives.
type hookInput struct {
	Version int    `json:"version"`
	Node    string `json:"node"`
	// Connections are all that the node is to have, the added ones among them.
	Connections []hookConnection `json:"connections"`
	Added       []string         `json:"added"`
	Removed     []hookConnection `json:"removed"`
}

type hookConnection struct {
	VolumeID     string          `json:"volume_id"`
	AttachmentID string          `json:"attachment_id"`
	Mode         string          `json:"mode"`
	Device       string          `json:"device,omitempty"`
	Info         json.RawMessage `json:"connection_info"`
}

type hookAnswer struct {
	Volumes map[string]hookResult `json:"volumes"`
}

type hookResult struct {
	OK     *bool  `json:"ok"`
	Device string `json:"device"`
	Error  string `json:"error"`
}

const (
	maxDeviceBytes = 255
	// quotedOutput is how much of the end of a failed hook's output an operation keeps.
	quotedOutput = 1024
)

// verdict is what the hook answered for one volume.
type verdict struct {
	device  string
	failure *Failure
	// unknown says that the hook may have made the change all the same.
	unknown bool
}

// callHook returns the verdicts by volume. Each change is connecting or disconnecting.
func (n *Nodes) callHook(ctx context.Context, node string, changes []Connection) func(volumeID string) verdict {
	answer, err := n.ask(ctx, node, changes)
	return func(volumeID string) verdict {
		switch result := answer.Volumes[volumeID]; {
		case err != nil:
			return verdict{failure: failuref(http.StatusBadGateway, codeHook, "%v", err), unknown: true}
		case result.OK == nil:
			return verdict{
				failure: failuref(http.StatusBadGateway, codeHook, `the hook's answer has no "ok" for this volume`),
				unknown: true,
			}
		case !*result.OK:
			return verdict{failure: failuref(http.StatusBadGateway, codeHook, "the hook refused: %s", result.Error)}
		default:
			return verdict{device: texts.Clip(result.Device, maxDeviceBytes)}
		}
	}
}

func (n *Nodes) ask(ctx context.Context, node string, changes []Connection) (answer hookAnswer, _ error) {
	input, err := n.describe(ctx, node, changes)
	if err != nil {
		return answer, fmt.Errorf("the hook was not called, since the node's connections could not be read: %w", err)
	}
	data, err := json.Marshal(input)
	if err != nil {
		return answer, err
	}
	result, err := n.Hook.Run(ctx, hook.Call{Env: map[string]string{"BERTH_NODE": node}, Input: data, WantAnswer: true})
	if err == nil && json.Unmarshal(result.Answer, &answer) != nil {
		err = errors.New(`the hook's answer is not JSON of the form {"volumes": {"ID": {"ok": true}}}`)
	}
	if output := strings.TrimSpace(result.Output); err != nil && output != "" {
		err = fmt.Errorf("%w: %s", err, output[max(0, len(output)-quotedOutput):])
	}
	return answer, err
}

func (n *Nodes) describe(ctx context.Context, node string, changes []Connection) (hookInput, error) {
	input := hookInput{
		Version: 1, Node: node, Connections: []hookConnection{}, Added: []string{}, Removed: []hookConnection{},
	}
	all := slices.Concat(n.connections.of(node, attached), changes)
	if err := n.readInfo(ctx, all); err != nil {
		return input, err
	}
	for _, c := range all {
		described := hookConnection{c.VolumeID, c.AttachmentID, c.Mode, c.Device, c.info}
		switch {
		case c.Phase == disconnecting:
			input.Removed = append(input.Removed, described)
		case c.info == nil: // Someone else has deleted the attachment.
		case c.Phase == connecting:
			input.Added = append(input.Added, c.VolumeID)
			fallthrough
		default:
			input.Connections = append(input.Connections, described)
		}
	}
	return input, nil
}

// readInfo fills in what was lost with the last leader's memory, where Cinder has it.
func (n *Nodes) readInfo(ctx context.Context, connections []Connection) error {
	var group errgroup.Group
	group.SetLimit(n.Concurrency)
	for i := range connections {
		c := &connections[i]
		if c.info != nil {
			continue
		}
		group.Go(func() error {
			attachment, err := n.Cinder.Attachment(ctx, c.AttachmentID)
			if statusOf(err) == http.StatusNotFound {
				return nil
			}
			if c.info = attachment.Info; err == nil && c.Phase == attached {
				n.connections.note(*c)
			}
			return err
		})
	}
	return group.Wait()
}
