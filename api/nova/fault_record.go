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
		route := offlineRoute(r)
		if r.Method != http.MethodPost || !route.Is("servers") && !route.Is("os-volumes_boot") {
			next.ServeHTTP(w, r)
			return
		}
		began, answer := time.Now(), &statusWriter{ResponseWriter: w}
		info := &bootInfo{}
		next.ServeHTTP(answer, r.WithContext(context.WithValue(r.Context(), bootInfoKey{}, info)))
		switch answer.status {
		case http.StatusUnauthorized: // Callers without a token must not push decisions out of the log.
		case http.StatusBadGateway, http.StatusGatewayTimeout: // The server may exist.
		default:
			if answer.status >= http.StatusBadRequest {
				refusal := api.Errorf(answer.status, "%s", openstack.FaultMessage(answer.fault))
				outcome := refusal.Outcome(r.Context(), began, &info.Request)
				if !info.namesHost { // An admin's answer may name that host, which the project's members must not read.
					outcome.Err.Public = refusal.Message
				}
				log.Fail(outcome)
			}
		}
	})
}

// bootInfo is as much as a handler has learnt of a boot.
type bootInfo struct {
	scheduler.Request
	namesHost bool
}

type bootInfoKey struct{}

// noteBoot lets the record of a boot's refusal be found by its name and project. req may be nil.
func noteBoot(r *http.Request, projectID string, req *boot.Request) {
	if info, recording := r.Context().Value(bootInfoKey{}).(*bootInfo); recording {
		if info.ProjectID = projectID; req != nil {
			info.ServerName, info.namesHost = req.Name, req.NamesHost
		}
	}
}

// statusWriter is a writer that notes an answer's status, and the start of its body if it is an error.
type statusWriter struct {
	http.ResponseWriter
	// onStatus, unless nil, may still add headers.
	onStatus func(status int)
	status   int
	fault    []byte
}

func (w *statusWriter) WriteHeader(status int) {
	if w.status = status; w.onStatus != nil {
		w.onStatus(status)
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Write(data []byte) (int, error) {
	if w.status >= http.StatusBadRequest {
		w.fault = append(w.fault, data[:min(len(data), maxFaultBytes-len(w.fault))]...)
	}
	return w.ResponseWriter.Write(data)
}

// Unwrap lets http.ResponseController flush and set deadlines.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
