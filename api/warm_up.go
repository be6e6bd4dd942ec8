package api

import (
	"bytes"
	"context"
	"strings"

	"github.com/berth/berth/internal/scheduler"
)

// Rehearse warms the server up. It takes one request that fits and one that does not from JSON
// to JSON, so that the first callers do not wait for codecs to be built and memory to be mapped.
// probe must hold and record nothing.
func Rehearse(ctx context.Context, probe func(context.Context, scheduler.Request) (*scheduler.Decision, error)) {
	for _, vcpus := range []string{"1", "1000000"} {
		var body ScheduleRequest
		text := `{"flavor": {"vcpus": ` + vcpus + `, "memory_mb": 1, "extra_specs": {"a:b": "c"}},
			"image": {"properties": {"a": "b"}}, "scheduler_hints": {"a": "b"}}`
		if DecodeFrom(strings.NewReader(text), &body) != nil || body.check() != nil {
			continue
		}
		decision, err := probe(ctx, *body.convert())
		answer := any(decision)
		if err != nil {
			answer = AsError(err).Body()
		}
		_ = Encode(new(bytes.Buffer), answer) // Only the work is wanted.
	}
}
