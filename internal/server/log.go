package server

import (
	"context"
	"io"
	"log/slog"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/support/requestid"
)

// newLogger also returns a way to change the level.
func newLogger(to io.Writer, cfg config.Log) (*slog.Logger, func(config.Log)) {
	level := new(slog.LevelVar)
	setLevel := func(cfg config.Log) { _ = level.UnmarshalText([]byte(cfg.Level)) } // config has checked it.
	setLevel(cfg)
	options := &slog.HandlerOptions{Level: level}
	if cfg.Format == "json" {
		return slog.New(withRequestID{slog.NewJSONHandler(to, options)}), setLevel
	}
	return slog.New(withRequestID{slog.NewTextHandler(to, options)}), setLevel
}

// withRequestID puts the request's id on every line that is logged with its context.
type withRequestID struct{ slog.Handler }

func (h withRequestID) Handle(ctx context.Context, record slog.Record) error {
	if id := requestid.RequestID(ctx); id != "" {
		record.AddAttrs(slog.String("request_id", id))
	}
	return h.Handler.Handle(ctx, record)
}

func (h withRequestID) WithAttrs(attrs []slog.Attr) slog.Handler {
	return withRequestID{h.Handler.WithAttrs(attrs)}
}

func (h withRequestID) WithGroup(name string) slog.Handler {
	return withRequestID{h.Handler.WithGroup(name)}
}
