package nova

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/internal/report/explain"
	"github.com/berth/berth/internal/support/texts"
)

const (
	warningHeader = "X-Berth-Warning"
	// warningTimeout bounds how long an answer waits for its warnings.
	warningTimeout = 5 * time.Second
)

// Warner knows when a call separates a server from its volumes. [explain.Explainer] is one.
type Warner interface {
	Attaching(ctx context.Context, serverID, volumeID string) ([]explain.Warning, error)
	Evacuating(ctx context.Context, serverID string) ([]explain.Warning, error)
}

// withWarnings returns the writer to answer with. If Nova accepts an attach or an
// evacuation, it adds the warnings on it to the answer and to the log.
func (l *Live) withWarnings(w http.ResponseWriter, r *http.Request, route Route) http.ResponseWriter {
	attaches := route.Is("servers", "*", "os-volume_attachments")
	if l.Warner == nil || r.Method != http.MethodPost || !attaches && !route.Is("servers", "*", "action") {
		return w
	}
	var body struct {
		Attachment struct{ VolumeID string } `json:"volumeAttachment"`
		Evacuate   json.RawMessage
	}
	_ = json.Unmarshal(peekBody(r), &body) // Nova refuses one that is not JSON.
	server := strings.ToLower(route.Path[1])
	check := func(find func(context.Context) ([]explain.Warning, error)) []explain.Warning {
		ctx, cancel := context.WithTimeout(r.Context(), warningTimeout)
		defer cancel()
		warnings, err := find(ctx)
		if err != nil {
			l.Log.InfoContext(ctx, "could not check where a server's data is", "instance", texts.Clip(server, 100),
				"error", err)
		}
		return warnings
	}
	var warnings []explain.Warning
	if !attaches {
		if body.Evacuate == nil {
			return w
		}
		if _, err := l.Auth.Identify(r); err != nil {
			return w
		}
		// Afterwards the server may have left its host.
		warnings = check(func(ctx context.Context) ([]explain.Warning, error) {
			return l.Warner.Evacuating(ctx, server)
		})
	}
	return &statusWriter{ResponseWriter: w, onStatus: func(status int) {
		// A replica that forwarded the call finds the leader's warnings.
		if status/100 != 2 || w.Header().Get(warningHeader) != "" {
			return
		}
		if attaches { // Not before, as attaches must join their queue in the order of their arrival.
			warnings = check(func(ctx context.Context) ([]explain.Warning, error) {
				return l.Warner.Attaching(ctx, server, strings.ToLower(body.Attachment.VolumeID))
			})
		}
		for _, warning := range warnings {
			w.Header().Add(warningHeader, warning.Public)
			l.Log.WarnContext(r.Context(), warning.Message, "instance", server)
		}
	}}
}

// peekBody returns the start of a body, and leaves all of it to be read.
func peekBody(r *http.Request) []byte {
	buffered := bufio.NewReaderSize(r.Body, maxAttachBytes)
	start, _ := buffered.Peek(maxAttachBytes) // Whoever reads on meets the same error.
	r.Body = struct {
		io.Reader
		io.Closer
	}{buffered, r.Body}
	return start
}
