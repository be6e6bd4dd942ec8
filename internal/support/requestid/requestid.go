// Package requestid carries OpenStack's global request id through a context.
package requestid

import "context"

// Header is where the id travels, in requests and in answers.
const Header = "X-OpenStack-Request-ID"

type key struct{}

// WithRequestID returns a context whose calls to the cloud carry id. OpenStack
// ignores an id that is not "req-" and a UUID.
func WithRequestID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, key{}, id)
}

// RequestID returns the context's id, or "".
func RequestID(ctx context.Context) string {
	id, _ := ctx.Value(key{}).(string)
	return id
}
