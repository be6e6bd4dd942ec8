// Package client calls a running Berth, for the command line.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/internal/support/requestid"
	"github.com/berth/berth/internal/support/texts"
)

const maxAnswerBytes = 256 << 20

// Options say where Berth is and how to be let in.
type Options struct {
	URL string
	// Token, if set, is asked before each call.
	Token func(context.Context) (string, error)
	TLS   *tls.Config
	// Timeout bounds one call; 0 is no bound.
	Timeout time.Duration
}

// Client is safe for concurrent use. It follows no redirect, which would hand
// its token to another server.
type Client struct {
	options Options
	http    *http.Client
}

// New checks the URL, and calls nothing.
func New(options Options) (*Client, error) {
	base, err := url.Parse(options.URL)
	if err != nil || !texts.IsHTTPURL(options.URL) || base.User != nil || base.RawQuery+base.Fragment != "" {
		return nil, errors.New("the URL must look like http://HOST:PORT or https://HOST:PORT")
	}
	options.URL = strings.TrimRight(options.URL, "/")
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = options.TLS.Clone()
	return &Client{options, &http.Client{
		Transport: transport, Timeout: options.Timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Error is an answer other than 2xx.
type Error struct {
	Status    int
	Code      string
	Message   string
	RequestID string
	// Body is the whole answer, which for a refusal says more.
	Body []byte
}

func (e *Error) Error() string {
	if e.RequestID == "" {
		return fmt.Sprintf("%s (HTTP %d)", e.Message, e.Status)
	}
	return fmt.Sprintf("%s (HTTP %d, %s)", e.Message, e.Status, e.RequestID)
}

// Status returns the HTTP status behind err, or 0 if there was no answer.
func Status(err error) int {
	if answer, ok := errors.AsType[*Error](err); ok {
		return answer.Status
	}
	return 0
}

// Do sends body as JSON, and decodes the answer; either may be nil. An answer
// that is an io.Writer gets the bytes as they are. The caller escapes what it puts in path.
func (c *Client) Do(ctx context.Context, method, path string, body, answer any) error {
	request, err := c.request(ctx, method, path, body)
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("no answer from Berth at %s: %w", c.options.URL, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if to, raw := answer.(io.Writer); raw && response.StatusCode/100 == 2 {
		_, err := io.Copy(to, response.Body)
		return err
	}
	data, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswerBytes))
	if err == nil && response.StatusCode/100 != 2 {
		return failure(response, data)
	}
	if err == nil && answer != nil {
		err = json.Unmarshal(data, answer)
	}
	if err != nil {
		return fmt.Errorf("the answer from %s cannot be read: %w", c.options.URL, err)
	}
	return nil
}

func (c *Client) request(ctx context.Context, method, path string, body any) (_ *http.Request, err error) {
	var data []byte
	if body != nil {
		if data, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.options.URL+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.options.Token != nil {
		token, err := c.options.Token(ctx)
		if err != nil {
			return nil, err
		}
		request.Header.Set("X-Auth-Token", token)
	}
	return request, nil
}

func failure(response *http.Response, data []byte) *Error {
	var body struct {
		Error struct{ Code, Message string }
	}
	if json.Unmarshal(data, &body) != nil || body.Error.Message == "" {
		body.Error.Message = http.StatusText(response.StatusCode) + ", in an answer that is not Berth's"
	}
	return &Error{
		Status: response.StatusCode, Code: body.Error.Code, Message: body.Error.Message,
		RequestID: response.Header.Get(requestid.Header), Body: data,
	}
}
