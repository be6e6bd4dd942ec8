package boot

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-json-experiment/json/v1"
)

// The limits on a boot's body.
const (
	MaxBodyBytes = 1 << 20
	maxDepth     = 16
	maxListItems = 256
)

type object = map[string]any

// decode refuses all that two JSON parsers might read differently, such as a
// repeated key. Numbers keep their text.
func decode(body []byte) (object, error) {
	tokens := jsontext.NewDecoder(bytes.NewReader(body))
	for {
		if _, err := tokens.ReadToken(); err != nil {
			return nil, malformed(err)
		}
		if tokens.StackDepth() > maxDepth {
			return nil, invalidf("Malformed request body: nested more than %d deep.", maxDepth)
		}
		if tokens.StackDepth() == 0 {
			break
		}
	}
	if _, err := tokens.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, invalidf("Malformed request body: more follows the JSON value.")
	}
	var document object
	values := json.NewDecoder(bytes.NewReader(body))
	values.UseNumber()
	if values.Decode(&document) != nil || document == nil {
		return nil, invalidf("Malformed request body: it must be a JSON object.")
	}
	return document, nil
}

func malformed(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok:
		return invalidf("Malformed request body: it must be a JSON object.")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return invalidf("Malformed request body: %.100q appears twice.", syntax.JSONPointer)
	}
	return invalidf("Malformed request body: not valid JSON at byte %d.", syntax.ByteOffset)
}

// fields reads one object of a body. The first fault found is kept in *err,
// and a faulty field reads as absent.
type fields struct {
	values object
	path   string
	err    *error
}

func (f fields) fail(key, format string, args ...any) {
	if *f.err == nil {
		*f.err = invalidf("Invalid input for field/attribute %.100s: %s.", f.path+key, fmt.Sprintf(format, args...))
	}
}

func (f fields) has(key string) bool {
	_, ok := f.values[key]
	return ok
}

// text takes null for absent.
func (f fields) text(key string) string {
	value, ok := f.values[key].(string)
	if !ok && f.values[key] != nil {
		f.fail(key, "must be a string")
	}
	return value
}

// integer takes a number or its digits in a string, as Nova does.
func (f fields) integer(key string, least, absent int) int {
	if f.values[key] == nil {
		return absent
	}
	text, _ := scalar(f.values[key])
	value, err := strconv.ParseInt(text, 10, 32)
	if err != nil || int(value) < least {
		f.fail(key, "must be a whole number from %d to 2147483647", least)
		return absent
	}
	return int(value)
}

func (f fields) object(key string) fields {
	value, ok := f.values[key].(object)
	if !ok && f.has(key) {
		f.fail(key, "must be an object")
	}
	return fields{value, f.path + key + ".", f.err}
}

func (f fields) objects(key string) []fields {
	list, ok := f.values[key].([]any)
	if f.has(key) && (!ok || len(list) > maxListItems) {
		f.fail(key, "must be a list of at most %d objects", maxListItems)
		return nil
	}
	items := make([]fields, len(list))
	for i, item := range list {
		at := fmt.Sprintf("%s[%d]", key, i)
		value, ok := item.(object)
		if !ok {
			f.fail(at, "must be an object")
		}
		items[i] = fields{value, f.path + at + ".", f.err}
	}
	return items
}

// scalar returns the text of a string or a number.
func scalar(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case json.Number:
		return value.String(), true
	}
	return "", false
}
