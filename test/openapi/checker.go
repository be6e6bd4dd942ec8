// Package openapi checks real requests and answers against api/openapi.yaml.
package openapi

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/api"
)

// Checker is a transport that fails the test if an answer departs from the
// file, or if Berth accepts a request that the file forbids.
type Checker struct {
	// File is stricter than the served one: an answer may have no further field.
	File *openapi3.T

	t         testing.TB
	router    routers.Router
	succeeded sync.Map
}

// NewChecker also checks that the file is valid OpenAPI.
func NewChecker(t testing.TB) *Checker {
	t.Helper()
	file, err := openapi3.NewLoader().LoadFromData(api.OpenAPI)
	require.NoError(t, err)
	file.Servers = nil // The router then takes any host.
	router, err := legacy.NewRouter(file)
	require.NoError(t, err)
	checker := &Checker{File: file, t: t, router: router}
	for _, operation := range checker.operations() {
		for _, response := range operation.Responses.Map() {
			for _, media := range response.Value.Content {
				closeObjects(media.Schema)
			}
		}
	}
	return checker
}

func closeObjects(ref *openapi3.SchemaRef) {
	if ref == nil {
		return
	}
	schema := ref.Value
	if len(schema.Properties) > 0 {
		schema.AdditionalProperties.Has = new(false)
	}
	for _, property := range schema.Properties {
		closeObjects(property)
	}
	closeObjects(schema.Items)
	closeObjects(schema.AdditionalProperties.Schema)
}

func (c *Checker) operations() (all []*openapi3.Operation) {
	for _, path := range c.File.Paths.Map() {
		for _, operation := range path.Operations() {
			all = append(all, operation)
		}
	}
	return all
}

// Untried lists the operations of these tags that have had no 2xx answer.
func (c *Checker) Untried(tags ...string) (ids []string) {
	for _, operation := range c.operations() {
		if _, tried := c.succeeded.Load(operation.OperationID); !tried && slices.Contains(tags, operation.Tags[0]) {
			ids = append(ids, operation.OperationID)
		}
	}
	return ids
}

// RoundTrip sends the request as it is, even one that the file forbids.
func (c *Checker) RoundTrip(request *http.Request) (*http.Response, error) {
	route, params, err := c.router.FindRoute(request)
	if err != nil {
		return nil, err
	}
	input := &openapi3filter.RequestValidationInput{
		Request: request.Clone(request.Context()), PathParams: params, Route: route,
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true},
	}
	if request.GetBody != nil {
		if input.Request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	if err == nil {
		c.check(input, response, body)
	}
	return response, err
}

func (c *Checker) check(input *openapi3filter.RequestValidationInput, response *http.Response, body []byte) {
	ctx, operation := input.Request.Context(), input.Route.Operation
	if response.StatusCode < http.StatusMultipleChoices {
		c.succeeded.Store(operation.OperationID, true)
		assert.NoError(c.t, openapi3filter.ValidateRequest(ctx, input), operation.OperationID)
		for name := range input.Request.URL.Query() {
			assert.NotNil(c.t, operation.Parameters.GetByInAndName("query", name), "%s lacks the parameter %s", operation.OperationID, name)
		}
	}
	answer := &openapi3filter.ResponseValidationInput{RequestValidationInput: input, Status: response.StatusCode, Header: response.Header}
	assert.NoError(c.t, openapi3filter.ValidateResponse(ctx, answer.SetBodyBytes(body)), "%s: %d", operation.OperationID, response.StatusCode)
}
