package inventory

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"sort"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// fieldError is something wrong at a place in the file.
type fieldError struct {
	at    jsontext.Pointer
	cause string
}

func (f *fieldError) Error() string { return f.cause }

// invalid is an error in the value that is being checked. Callers give it its place with [within].
func invalid(format string, args ...any) error {
	return &fieldError{cause: fmt.Sprintf(format, args...)}
}

// invalidKey is an error in one key of the entry that is being checked.
func invalidKey(key, format string, args ...any) error { return within(invalid(format, args...), key) }

func tooManyEntries(key string, limit int) error {
	return invalidKey(key, "has more than the limit of %d entries", limit)
}

// within puts the keys and list positions that lead to a fieldError in front of its place.
func within(err error, path ...any) error {
	if f, ok := errors.AsType[*fieldError](err); ok {
		var prefix jsontext.Pointer
		for _, step := range path {
			prefix = prefix.AppendToken(fmt.Sprint(step))
		}
		f.at = prefix + f.at
	}
	return err
}

// explain words an error as "file:line: hosts[3].vcpus.total: cause".
func (d *document) explain(err error) error {
	if f, ok := errors.AsType[*fieldError](err); ok {
		return d.errorAt(d.offsetOf(f.at), f.at, f.cause)
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return d.errorAt(int(syntax.ByteOffset), syntax.JSONPointer, syntaxCause(syntax.Err))
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return d.errorAt(d.offsetOf(semantic.JSONPointer), semantic.JSONPointer, semanticCause(semantic))
	}
	return fmt.Errorf("%s: %w", d.name, err)
}

func syntaxCause(err error) string {
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return "the key is given twice"
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "the file ends too early"
	case strings.Contains(err.Error(), "invalid character ','"):
		return "not valid JSON: a comma too many"
	case strings.Contains(err.Error(), "invalid character '/'"):
		return "not valid JSON: comments are not allowed"
	}
	return fmt.Sprintf("not valid JSON: %v", err)
}

func semanticCause(e *json.SemanticError) string {
	var kind reflect.Kind
	if e.GoType != nil {
		kind = e.GoType.Kind()
	}
	switch {
	case errors.Is(e.Err, json.ErrUnknownName) && kind == reflect.Struct:
		return fmt.Sprintf("unknown key %.80q; known here: %s",
			e.JSONPointer.LastToken(), strings.Join(keysOf(e.GoType), ", "))
	case kind == reflect.Array:
		return "must be a list of three: architecture, hypervisor type, VM mode"
	case e.Err != nil:
		return e.Err.Error()
	case kind == reflect.Struct:
		return "must be a map with keys among " + strings.Join(keysOf(e.GoType), ", ")
	case kind == reflect.Map:
		return "must be a map of keys to values"
	case kind == reflect.Slice:
		return "must be a list"
	}
	return "must be text"
}

func keysOf(t reflect.Type) []string {
	var keys []string
	for field := range t.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key)
	}
	return keys
}

// offsetOf finds a place in the JSON; for a key that is missing, the entry that lacks it.
func (d *document) offsetOf(at jsontext.Pointer) (offset int) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(d.json))
	var nearest jsontext.Pointer
	for first := true; first || nearest != at; first = false {
		_, err := decoder.ReadToken()
		here := decoder.StackPointer()
		if err != nil || !nearest.Contains(here) {
			break
		}
		if first || here != nearest && here.Contains(at) {
			nearest, offset = here, int(decoder.InputOffset())-1
		}
	}
	return offset
}

func (d *document) errorAt(offset int, at jsontext.Pointer, cause string) error {
	line := 1 + bytes.Count(d.json[:min(offset, len(d.json))], []byte("\n"))
	if after := sort.Search(len(d.lines), func(i int) bool { return d.lines[i].offset > offset }); after > 0 {
		line = d.lines[after-1].line
	}
	var path strings.Builder
	for step := range at.Tokens() {
		if _, err := strconv.Atoi(step); err == nil {
			path.WriteString("[" + step + "]")
		} else {
			path.WriteString("." + strings.Trim(strconv.Quote(step), `"`))
		}
	}
	if path.Len() == 0 {
		return fmt.Errorf("%s:%d: %s", d.name, line, cause)
	}
	return fmt.Errorf("%s:%d: %.200s: %s", d.name, line, strings.TrimPrefix(path.String(), "."), cause)
}
