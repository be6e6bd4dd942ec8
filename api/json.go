package api

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/internal/support/texts"
)

// Limits on every JSON body that Decode reads.
const (
	MaxBodyBytes = 8 << 20
	maxDepth     = 16
	maxValues    = 250_000
)

var (
	strict = json.RejectUnknownMembers(true)
	// Equal answers are equal bytes, and a name that is not UTF-8 does not fail one.
	stable = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true),
		jsonv1.OmitEmptyWithLegacySemantics(true), jsonv1.FormatDurationAsNano(true))

	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

func release(buffer *bytes.Buffer) {
	if buffer.Cap() <= largeAnswer {
		buffer.Reset()
		buffers.Put(buffer)
	}
}

// Decode reads a request's JSON body into v. It refuses unknown and repeated
// keys, and a body past the limits, with an [*Error] that names the field.
func Decode(r *http.Request, v any) error {
	if r.ContentLength > MaxBodyBytes {
		return tooLarge()
	}
	return DecodeFrom(r.Body, v)
}

func tooLarge() error {
	return Errorf(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d MiB", MaxBodyBytes>>20)
}

// DecodeFrom is [Decode] for a body that comes from elsewhere, such as a file.
func DecodeFrom(body io.Reader, v any) error {
	buffer := buffers.Get().(*bytes.Buffer)
	defer release(buffer)
	switch size, err := buffer.ReadFrom(io.LimitReader(body, MaxBodyBytes+1)); {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return Errorf(http.StatusRequestTimeout, "the body did not arrive in time")
	case err != nil:
		return Errorf(http.StatusBadRequest, "the body could not be read: %v", err)
	case size > MaxBodyBytes:
		return tooLarge()
	}
	data := bytes.TrimPrefix(buffer.Bytes(), []byte("\ufeff"))
	if len(bytes.TrimSpace(data)) == 0 {
		return Errorf(http.StatusBadRequest, "the body is empty; it must be a JSON object")
	}
	if err := checkShape(data); err != nil {
		return err
	}
	if err := json.Unmarshal(data, v, strict); err != nil {
		return decodeError(data, err)
	}
	return nil
}

// checkShape bounds what decoding would allocate. It leaves bad syntax to the decoder.
func checkShape(data []byte) error {
	opened := bytes.Count(data, []byte("{")) + bytes.Count(data, []byte("["))
	if opened <= maxDepth && bytes.Count(data, []byte(",")) < maxValues/2 {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data))
	for tokens := 0; ; tokens++ {
		switch _, err := decoder.ReadToken(); {
		case err != nil:
			return nil //nolint:nilerr // The end, or an error that decoding meets again.
		case decoder.StackDepth() > maxDepth:
			return Invalid(fieldAt(decoder.StackPointer()), "nested deeper than the limit of %d levels", maxDepth)
		case tokens > maxValues:
			return Errorf(http.StatusRequestEntityTooLarge, "the body holds more than the limit of %d JSON tokens",
				maxValues)
		}
	}
}

// wrongForm is returned by a type's own decoder to say what it takes.
type wrongForm string

func (w wrongForm) Error() string { return string(w) }

func decodeError(data []byte, err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return Invalid(fieldAt(syntax.JSONPointer), "given twice")
		}
		line := 1 + bytes.Count(data[:min(syntax.ByteOffset, int64(len(data)))], []byte("\n"))
		return Invalid(fieldAt(syntax.JSONPointer), "malformed JSON at line %d, byte %d: %s",
			line, syntax.ByteOffset, clip(syntax.Err.Error()))
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	field := fieldAt(semantic.JSONPointer)
	if form, ok := errors.AsType[wrongForm](err); ok {
		return Invalid(field, "%s", form)
	}
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return Invalid(field, "unknown field")
	case errors.Is(err, strconv.ErrRange):
		return Invalid(field, "the number is out of range")
	}
	return Invalid(field, "must be %s", describe(semantic.GoType))
}

func describe(t reflect.Type) string {
	switch {
	case t == nil:
	case t.Kind() == reflect.Pointer:
		return describe(t.Elem())
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "a list"
	case t.Kind() == reflect.Float64:
		return "a number"
	case t.Kind() >= reflect.Int && t.Kind() <= reflect.Uint64:
		return "a whole number"
	case t.Kind() == reflect.Map || t.Kind() == reflect.Struct && t.PkgPath() != "time":
		return "an object"
	}
	return "of another form"
}

// fieldAt turns "/volumes/1/id" into "volumes[1].id".
func fieldAt(pointer jsontext.Pointer) string {
	var field strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.ParseUint(token, 10, 32); err == nil && field.Len() > 0 {
			field.WriteString("[" + token + "]")
			continue
		}
		if field.Len() > 0 {
			field.WriteByte('.')
		}
		field.WriteString(clip(token))
	}
	if field.Len() == 0 {
		return "body"
	}
	return field.String()
}

// clip shortens the caller's text for a message.
func clip(text string) string { return texts.Clip(text, 100) }

// Encode writes v as an answer's body, which ends with a newline.
func Encode(to *bytes.Buffer, v any, options ...json.Options) error {
	if err := json.MarshalWrite(to, v, append(options, stable)...); err != nil {
		return err
	}
	return to.WriteByte('\n')
}

// Shared by all answers: net/http does not change a header's values.
var jsonType, noSniff = []string{"application/json"}, []string{"nosniff"}

// WriteJSON answers with v, in which a nil slice is [] and a nil map is {}. It
// panics if v cannot be encoded, which the router turns into a 500. A large
// answer to a GET becomes a 429 while too many others wait to be read.
func WriteJSON(w http.ResponseWriter, status int, v any) {
	buffer := buffers.Get().(*bytes.Buffer)
	defer release(buffer)
	if err := Encode(buffer, v); err != nil {
		panic(err)
	}
	if e, routed := w.(*exchange); routed {
		if err := e.holdAnswer(buffer.Cap()); err != nil {
			WriteError(w, e.request, err)
			return
		}
	}
	header := w.Header()
	header["Content-Type"], header["X-Content-Type-Options"] = jsonType, noSniff
	header["Content-Length"] = []string{strconv.Itoa(buffer.Len())}
	w.WriteHeader(status)
	_, _ = w.Write(buffer.Bytes()) // A caller that has left cannot be told.
}
