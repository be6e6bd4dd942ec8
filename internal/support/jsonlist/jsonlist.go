// Package jsonlist reads long JSON lists, within a limit and with few allocations.
package jsonlist

import (
	"bytes"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// What may be wrong with a list, beside its syntax.
var (
	ErrNotList   = errors.New("must be a list")
	ErrNotString = errors.New("must be a string")
	ErrTooLong   = errors.New("has too many items")
)

// Each calls readItem for each item of a list, which may be null.
func Each(decoder *jsontext.Decoder, limit int, readItem func() error) error {
	if token, err := decoder.ReadToken(); err != nil || token.Kind() == 'n' {
		return err
	} else if token.Kind() != '[' {
		return ErrNotList
	}
	for count := 0; decoder.PeekKind() != ']'; count++ {
		if count == limit {
			return ErrTooLong
		}
		if err := readItem(); err != nil {
			return err
		}
	}
	_, err := decoder.ReadToken()
	return err
}

// Strings reads a list of strings, or nil for null. On an error it returns the items before the one at fault.
// They may share one piece of memory: for thousands of host names, allocating each takes longer than deciding.
func Strings(decoder *jsontext.Decoder, limit int) ([]string, error) {
	value, err := decoder.ReadValue()
	if err != nil || value.Kind() == 'n' {
		return nil, err
	}
	if list := split(string(value), limit); list != nil {
		return list, nil
	}
	list, items := []string{}, jsontext.NewDecoder(bytes.NewBuffer(value))
	err = Each(items, limit, func() error {
		token, err := items.ReadToken()
		if err != nil {
			return err
		} else if token.Kind() != '"' {
			return ErrNotString
		}
		list = append(list, token.String())
		return nil
	})
	return list, err
}

// split takes valid JSON. It returns nil unless that is a list of strings without escapes, as Go or Python writes one.
func split(text string, limit int) []string {
	text, opens := strings.CutPrefix(text, `["`)
	text, closes := strings.CutSuffix(text, `"]`)
	commas := strings.Count(text, `"`) / 2 // That is, if the list has nothing else.
	if !opens || !closes || commas >= limit || strings.Contains(text, `\`) {
		return nil
	}
	list := make([]string, 0, commas+1)
	for range commas {
		item, rest, _ := strings.Cut(text, `"`)
		var plain bool
		if text, plain = strings.CutPrefix(rest, `,"`); !plain {
			if text, plain = strings.CutPrefix(rest, `, "`); !plain {
				return nil
			}
		}
		list = append(list, item)
	}
	return append(list, text)
}
