package api

import (
	"context"
	"net/http"

	"github.com/berth/berth/internal/store/replica"
)

// Handle adapts a handler that returns its error instead of writing it.
func Handle(handler func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := handler(w, r); err != nil {
			WriteError(w, r, err)
		}
	}
}

// handleJSON is [Handle] for a handler whose result is the JSON body of a 200.
func handleJSON(handler func(*http.Request) (any, error)) http.HandlerFunc {
	return Handle(func(w http.ResponseWriter, r *http.Request) error {
		result, err := handler(r)
		if err == nil {
			WriteJSON(w, http.StatusOK, result)
		}
		return err
	})
}

// handleByID answers with what call makes of the id in a path parameter.
func handleByID[T any](parameter string, call func(ctx context.Context, id string) (T, error)) http.HandlerFunc {
	return handleJSON(func(r *http.Request) (any, error) {
		id, err := PathID(r, parameter)
		if err != nil {
			return nil, err
		}
		return call(r.Context(), id)
	})
}

// atLeader is middleware that runs a handler on the replica that is the leader for a role.
func atLeader(forwarder replica.Forwarder, role string) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return Handle(func(w http.ResponseWriter, r *http.Request) error {
			forwarded, err := forwarder.Forward(w, r, role)
			if err != nil {
				return Errorf(http.StatusServiceUnavailable, "%v", replica.ErrUnreachable).causedBy(err)
			}
			if !forwarded {
				next.ServeHTTP(w, r)
			}
			return nil
		})
	}
}
