package berthtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Client calls a JSON API. It is a value: With and At return changed copies.
//
// A body is sent as it is if it is a string, left out if it is nil, and otherwise encoded.
// Do and Try return errors, and suit goroutines and polling; Call and Must end the test.
type Client struct {
	Base      string
	Header    http.Header
	Transport http.RoundTripper // Nil means the default.
}

// Response is an answer that has been read to its end.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// With returns a client that also sends this header.
func (c Client) With(name, value string) Client {
	if c.Header = c.Header.Clone(); c.Header == nil {
		c.Header = http.Header{}
	}
	c.Header.Set(name, value)
	return c
}

// At returns a client with the same headers for another base URL.
func (c Client) At(base string) Client {
	c.Base = strings.TrimSuffix(base, "/")
	return c
}

// Do returns the answer, whatever its status. Redirects are not followed.
func (c Client) Do(method, path string, body any) (Response, error) {
	data, err := encode(body)
	if err != nil {
		return Response{}, err
	}
	request, err := http.NewRequest(method, c.Base+path, bytes.NewReader(data))
	if err != nil {
		return Response{}, err
	}
	request.Header = c.With("Accept", "application/json").Header
	if body != nil && request.Header.Get("Content-Type") == "" {
		request.Header.Set("Content-Type", "application/json")
	}
	client := http.Client{
		Transport:     c.Transport,
		Timeout:       Patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	data, err = io.ReadAll(response.Body)
	return Response{Status: response.StatusCode, Header: response.Header, Body: data}, err
}

// Try expects a 2xx answer, and decodes it into out unless that is nil.
func (c Client) Try(method, path string, body, out any) error {
	response, err := c.Do(method, path, body)
	switch {
	case err != nil:
		return err
	case response.Status/100 != 2:
		return fmt.Errorf("%s %s: %s", method, c.Base+path, response)
	case out == nil:
		return nil
	}
	return json.Unmarshal(response.Body, out)
}

// Call is Do for the test's own goroutine.
func (c Client) Call(t testing.TB, method, path string, body any) Response {
	t.Helper()
	response, err := c.Do(method, path, body)
	require.NoError(t, err)
	return response
}

// Must is Try for the test's own goroutine.
func (c Client) Must(t testing.TB, method, path string, body, out any) {
	t.Helper()
	require.NoError(t, c.Try(method, path, body, out))
}

// Expect ends the test unless the answer has this status.
func (r Response) Expect(t testing.TB, status int) Response {
	t.Helper()
	require.Equal(t, status, r.Status, "%s", r.Body)
	return r
}

// Decode reads the body as JSON.
func (r Response) Decode(t testing.TB, out any) {
	t.Helper()
	require.NoError(t, json.Unmarshal(r.Body, out), "%s", r)
}

// DecodeKey reads one member of a body that is a JSON object.
func (r Response) DecodeKey(t testing.TB, key string, out any) {
	t.Helper()
	var members map[string]json.RawMessage
	r.Decode(t, &members)
	require.NoError(t, json.Unmarshal(members[key], out), "%q in %s", key, r)
}

func (r Response) String() string { return fmt.Sprintf("%d %s", r.Status, r.Body) }

func encode(body any) ([]byte, error) {
	switch body := body.(type) {
	case nil:
		return nil, nil
	case string:
		return []byte(body), nil
	}
	return json.Marshal(body)
}
