package nova

import (
	"context"
	"net/http"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/internal/scheduler"
)

const maxFaultBytes = 8 << 10

// RecordingRefusals puts in the log of decisions each boot that a [Live] or an [Offline] answers
// with an error, whether that came before the scheduler was asked or after.
func RecordingRefusals(next http.Handler, log *decisions.Log) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if route := offlineRoute(r); r.Method != http.MethodPost || !route.Is("servers") && !route.Is("os-volumes_boot") {
			next.ServeHTTP(w, r)
			return
		}
		began, answer := time.Now(), &watched{ResponseWriter: w}
		asked := &askedBoot{}
		next.ServeHTTP(answer, r.WithContext(context.WithValue(r.Context(), askedBootKey{}, asked)))
		switch answer.status {
		case http.StatusUnauthorized: // Strangers must not push decisions out of the log.
		case http.StatusBadGateway, http.StatusGatewayTimeout: // The server may exist.
		default:
			if answer.status >= http.StatusBadRequest {
				refusal := api.Errorf(answer.status, "%s", openstack.FaultMessage(answer.fault))
				outcome := refusal.Outcome(r.Context(), began, &asked.Request)
				if !asked.namesHost { // An admin's answer may name that host, which the project's members must not read.
					outcome.Err.Public = refusal.Message
				}
				log.Fail(outcome)
			}
		}
	})
}

// askedBoot is as much as a handler has learnt of a boot.
type askedBoot struct {
	scheduler.Request
	namesHost bool
}

type askedBootKey struct{}

// noteBoot lets the record of a boot's refusal be found by its name and project. req may be nil.
func noteBoot(r *http.Request, projectID string, req *boot.Request) {
	if asked, recording := r.Context().Value(askedBootKey{}).(*askedBoot); recording {
		if asked.ProjectID = projectID; req != nil {
			asked.ServerName, asked.namesHost = req.Name, req.NamesHost
		}
	}
}

// watched is a writer that notes an answer's status, and the start of its body if it is an error.
type watched struct {
	http.ResponseWriter
	// onStatus, unless nil, may still add headers.
	onStatus func(status int)
	status   int
	fault    []byte
}

func (w *watched) WriteHeader(status int) {
	if w.status = status; w.onStatus != nil {
		w.onStatus(status)
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *watched) Write(data []byte) (int, error) {
	if w.status >= http.StatusBadRequest {
		w.fault = append(w.fault, data[:min(len(data), maxFaultBytes-len(w.fault))]...)
	}
	return w.ResponseWriter.Write(data)
}

// Unwrap lets http.ResponseController flush and set deadlines.
func (w *watched) Unwrap() http.ResponseWriter { return w.ResponseWriter }
