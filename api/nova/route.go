package nova

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/openstack"
)

// Patterns are the paths to hand to a [Live] or an [Offline], in chi's syntax.
var Patterns = []string{"/", "/v2", "/v2/*", "/v2.1", "/v2.1/*"}

// Route is a request's path, read at least as leniently as Nova reads it, so
// that no spelling of a call slips past Berth.
type Route struct {
	// Version is "v2.1", "v2", or empty for the root.
	Version string
	// ProjectID is empty unless the path has one.
	ProjectID string
	// Path is the rest, in segments.
	Path []string
}

// projectForm is Nova's own pattern, which no resource's name matches.
var projectForm = regexp.MustCompile(`^[0-9a-f-]+$`)

func routeOf(r *http.Request) Route {
	path := strings.FieldsFunc(strings.TrimSuffix(r.URL.Path, ".json"), func(r rune) bool { return r == '/' })
	if len(path) == 0 {
		return Route{}
	}
	route := Route{Version: path[0], Path: path[1:]}
	if len(route.Path) > 0 && projectForm.MatchString(route.Path[0]) {
		route.ProjectID, route.Path = route.Path[0], route.Path[1:]
	}
	return route
}

// Is compares the path with a pattern, in which "*" stands for any one segment.
func (r Route) Is(pattern ...string) bool {
	return slices.EqualFunc(r.Path, pattern, func(got, want string) bool { return want == "*" || got == want })
}

// Identifier tells who is calling. [api.Auth] is one.
type Identifier interface {
	Identify(r *http.Request) (*openstack.Identity, error)
}

func identify(auth Identifier, r *http.Request) (*openstack.Identity, error) {
	identity, err := auth.Identify(r)
	if refused, ok := errors.AsType[*api.Error](err); ok {
		return nil, &boot.Fault{Status: refused.Status, Message: refused.Message, Cause: errors.Unwrap(refused)}
	}
	return identity, err
}

// Versions tells what "latest" means to the real Nova. [openstack.Session] is one.
type Versions interface {
	NewestMicroversion(ctx context.Context) (openstack.Microversion, error)
}

func newestMicroversion(ctx context.Context, versions Versions) (openstack.Microversion, error) {
	version, err := versions.NewestMicroversion(ctx)
	if err != nil {
		return 0, unreachable(fmt.Errorf("read its newest microversion: %w", err))
	}
	return version, nil
}

func readBoot(w http.ResponseWriter, r *http.Request) (*boot.Request, error) {
	version, err := boot.MicroversionOf(r.Header)
	if err != nil {
		return nil, err
	}
	body, err := readBody(w, r, boot.MaxBodyBytes)
	if err != nil {
		return nil, err
	}
	return boot.Parse(body, version)
}

func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, faultf(http.StatusRequestEntityTooLarge, "The request body is over %d bytes.", limit)
	}
	if err != nil {
		return nil, faultf(http.StatusBadRequest, "The request body could not be read.")
	}
	return body, nil
}
