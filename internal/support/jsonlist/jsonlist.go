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
// They share their memory: for thousands of host names, allocating each takes longer than deciding.
func Strings(decoder *jsontext.Decoder, limit int) (list []string, err error) {
	var all strings.Builder
	if decoder.PeekKind() == '[' {
		ahead, _, _ := bytes.Cut(decoder.UnreadBuffer(), []byte{']'}) // Only an estimate of the size.
		all.Grow(len(ahead))
		list = make([]string, 0, min(bytes.Count(ahead, []byte{','}), limit)+1)
	}
	err = Each(decoder, limit, func() error {
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		} else if token.Kind() != '"' {
			return ErrNotString
		}
		from := all.Len()
		all.WriteString(token.String())
		list = append(list, all.String()[from:])
		return nil
	})
	return list, err
}
