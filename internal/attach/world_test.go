package attach

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/internal/support/hook"
)

// In the fakes, these names bring their fate with them.
const (
	unknown     = "unknown"
	unreachable = "unreachable" // The hook cannot connect it.
	stranger    = "stranger"    // A token that sees no volume.
	secret      = "hunter2"
)

var errNoAnswer = errors.New("no answer")

type fakeAttachment struct{ volume, mark, mode, status string }

// world is Cinder, and one node behind its hook, which takes a second.
type world struct {
	mu          sync.Mutex
	attachments map[string]*fakeAttachment
	connected   map[string]string // Modes, by volume.
	hookCalls   []hookInput
	creates     int
	// fault is asked before each call takes effect, and again after.
	fault func(call string) error
}

func (w *world) do(ctx context.Context, call string, effect func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := errors.Join(w.fault("before "+call), ctx.Err()); err != nil {
		return err
	}
	return errors.Join(effect(), w.fault("after "+call))
}

func (w *world) setFault(fault func(call string) error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fault = fault
}

func noFault(string) error { return nil }

var errMissing = failuref(http.StatusNotFound, codeRefused, "not found")

func (w *world) look(as Caller, id string) (Volume, error) {
	if id == unknown || as.Token == stranger {
		return Volume{}, errMissing
	}
	for attachmentID, a := range w.attachments {
		if a.volume == id && a.status == "attached" {
			return Volume{Status: "in-use", AttachmentIDs: []string{attachmentID}}, nil
		} else if a.volume == id {
			return Volume{Status: a.status}, nil
		}
	}
	return Volume{Status: "available"}, nil
}

func (w *world) Volume(ctx context.Context, as Caller, id string) (volume Volume, _ error) {
	err := w.do(ctx, "volume", func() (err error) { volume, err = w.look(as, id); return err })
	return volume, err
}

var fakeInfo = json.RawMessage(`{"auth_password":"` + secret + `"}`)

func (w *world) Create(ctx context.Context, request *Request, mark string) (Attachment, error) {
	id := "for-" + mark
	return Attachment{ID: id, Info: fakeInfo}, w.do(ctx, "create", func() error {
		volume, err := w.look(request.Caller, request.VolumeID)
		if err == nil && !volume.attachable() {
			return failuref(http.StatusBadRequest, codeRefused, "the volume is %s", volume.Status)
		}
		if err == nil {
			w.creates++
			w.attachments[id] = &fakeAttachment{request.VolumeID, mark, request.Options.Mode, "attaching"}
		}
		return err
	})
}

func (w *world) Find(ctx context.Context, _, mark string) (found Attachment, _ error) {
	err := w.do(ctx, "find", func() error {
		for id, a := range w.attachments {
			if a.mark == mark {
				found = Attachment{ID: id, Status: a.status}
			}
		}
		return nil
	})
	return found, err
}

func (w *world) change(ctx context.Context, call, id string, effect func()) error {
	return w.do(ctx, call, func() error {
		if w.attachments[id] == nil {
			return errMissing
		}
		effect()
		return nil
	})
}

func (w *world) Attachment(ctx context.Context, id string) (found Attachment, _ error) {
	err := w.change(ctx, "show", id, func() { found = Attachment{ID: id, Info: fakeInfo} })
	return found, err
}

func (w *world) Complete(ctx context.Context, id string) error {
	return w.change(ctx, "complete", id, func() { w.attachments[id].status = "attached" })
}

func (w *world) Delete(ctx context.Context, id string) error {
	return w.change(ctx, "delete", id, func() { delete(w.attachments, id) })
}

// Run acts on the changes alone, so that a forgotten one shows.
func (w *world) Run(ctx context.Context, call hook.Call) (result hook.Result, _ error) {
	time.Sleep(time.Second)
	err := w.do(ctx, "hook", func() (err error) {
		var input hookInput
		if err := json.Unmarshal(call.Input, &input); err != nil {
			return err
		}
		w.hookCalls = append(w.hookCalls, input)
		results := map[string]hookResult{}
		for _, c := range input.Removed {
			delete(w.connected, c.VolumeID)
			results[c.VolumeID] = hookResult{OK: new(true)}
		}
		for _, c := range input.Connections {
			ok := c.VolumeID != unreachable && strings.Contains(string(c.Info), secret)
			results[c.VolumeID] = hookResult{OK: &ok, Device: "/dev/" + c.VolumeID}
			if ok && slices.Contains(input.Added, c.VolumeID) {
				w.connected[c.VolumeID] = c.Mode
			}
		}
		result.Answer, err = json.Marshal(hookAnswer{results})
		return err
	})
	return result, err
}
