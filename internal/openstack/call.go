package openstack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
)

// Call is a request that is yet to be sent, as the service account unless [Call.As] says otherwise.
type Call struct {
	session          *Session
	service          Service
	path             []string
	query            url.Values
	microversion     string
	token, projectID string
}

// Call addresses a path under a service's endpoint. Each segment is escaped.
func (s *Session) Call(service Service, path ...string) Call {
	return Call{session: s, service: service, path: path}
}

// Nova is [Session.Call] for the compute service.
func (s *Session) Nova(path ...string) Call { return s.Call(Nova, path...) }

// Cinder is [Session.Call] for the block storage service.
func (s *Session) Cinder(path ...string) Call { return s.Call(Cinder, path...) }

// Placement is [Session.Call] for the placement service.
func (s *Session) Placement(path ...string) Call { return s.Call(Placement, path...) }

// With sets a query parameter.
func (c Call) With(key, value string) Call {
	query := url.Values{}
	maps.Copy(query, c.query)
	query.Set(key, value)
	c.query = query
	return c
}

// WithAll replaces the query, in which a parameter may repeat.
func (c Call) WithAll(query url.Values) Call {
	c.query = query
	return c
}

// At replaces the microversion that the session pins.
func (c Call) At(microversion string) Call {
	c.microversion = microversion
	return c
}

// As sends a caller's own token, which is scoped to that project, and never the service account's.
func (c Call) As(token, projectID string) Call {
	c.token, c.projectID = token, projectID
	return c
}

// Use passes to use a client with the call's identity and microversion, for gophercloud's typed packages.
func (c Call) Use(ctx context.Context, use func(*gophercloud.ServiceClient) error) (err error) {
	var client *gophercloud.ServiceClient
	if c.token == "" && c.projectID == "" {
		client, err = c.session.Client(ctx, c.service)
	} else {
		client, err = c.session.ClientAs(ctx, c.service, c.token, c.projectID)
	}
	if err != nil {
		return err
	}
	client.Microversion = cmp.Or(c.microversion, client.Microversion)
	return use(client)
}

var successes = []int{http.StatusOK, http.StatusAccepted, http.StatusNoContent}

// Do sends body as JSON, and decodes the answer; either may be nil.
func (c Call) Do(ctx context.Context, method string, body, answer any) error {
	return c.Use(ctx, func(client *gophercloud.ServiceClient) error {
		address := client.ServiceURL(escaped(c.path)...)
		if len(c.query) > 0 {
			address += "?" + c.query.Encode()
		}
		options := &gophercloud.RequestOpts{JSONBody: body, JSONResponse: answer, OkCodes: successes}
		_, err := client.Request(ctx, method, address, options) //nolint:bodyclose // gophercloud closes it.
		return err
	})
}

func escaped(path []string) []string {
	segments := make([]string, len(path))
	for i, segment := range path {
		segments[i] = url.PathEscape(segment)
	}
	return segments
}

// Unusable is the error for an answer that lacks what the call should give.
func (c Call) Unusable(format string, args ...any) error {
	path := strings.Join(c.path, "/")
	return fmt.Errorf("%s: GET %s: unusable answer: %s", c.service, path, fmt.Sprintf(format, args...))
}
