package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-viper/mapstructure/v2"

	"github.com/berth/berth/internal/support/texts"
)

// addressPairs is the text of a map whose values are URLs.
type addressPairs string

// normalize applies the spellings that depend on an option's tags, which a decode hook cannot see.
func (o *option) normalize(written any) any {
	text, isText := written.(string)
	if !isText {
		return written
	}
	text = strings.TrimSpace(text)
	switch {
	case o.is("addresses"):
		return addressPairs(text)
	case o.is("whole") && text != "":
		return []string{text}
	case !o.isScalar():
		return text
	case o.tag.Get("oneof") != "":
		text = strings.ToLower(text)
	case o.lenient && o.kind == reflect.TypeFor[time.Duration]():
		if seconds, err := texts.Number(text); err == nil && seconds < 0 {
			return "0" // Nova takes any whole number.
		}
	}
	return cmp.Or(text, o.tag.Get("default"))
}

// byKeyTags has viper match keys to the fields' "key" tags, and convert values with fromText.
func byKeyTags(c *mapstructure.DecoderConfig) {
	c.TagName, c.IgnoreUntaggedFields, c.DecodeHook = "key", true, fromText
}

// fromText is the decode hook. The library's own would read 010 as 8, refuse yes, on and
// a duration with no unit, and repeat the value, which may be a secret, in their errors.
func fromText(from, to reflect.Type, written any) (any, error) {
	switch {
	case to.Kind() == from.Kind() || to.Kind() == reflect.Struct:
		return written, nil
	case from.Kind() == reflect.String:
	case to.Kind() == reflect.Slice:
		return nil, errors.New("must be a list, not a map")
	case to.Kind() == reflect.Map:
		return nil, errors.New("must be a map, not a list")
	default:
		return nil, errors.New("must be a single value, not a list or a map")
	}
	text := reflect.ValueOf(written).String()
	switch to {
	case reflect.TypeFor[[]string]():
		return texts.List(text), nil
	case reflect.TypeFor[map[string]string]():
		return parsePairs(text, from == reflect.TypeFor[addressPairs]())
	case reflect.TypeFor[bool]():
		return texts.Bool(text)
	case reflect.TypeFor[float64]():
		return parseNumber(cmp.Or(text, "0"))
	case reflect.TypeFor[time.Duration]():
		return parseDuration(text)
	case reflect.TypeFor[int]():
		return parseWhole(text, 32)
	}
	return parseWhole(text, 64)
}

// decode converts and checks one setting apart from the others, as for an option that has no field.
func (o *option) decode(s setting) (any, error) {
	s.value = o.normalize(s.value)
	value, err := fromText(reflect.TypeOf(s.value), o.kind, s.value)
	return value, o.check(s, value, err)
}

// errorsByKey adds the decoder's error for each field to byKey.
func errorsByKey(err error, byKey map[string]error) {
	if joined, ok := errors.AsType[interface {
		error
		Unwrap() []error
	}](err); ok {
		for _, each := range joined.Unwrap() {
			errorsByKey(each, byKey)
		}
	} else if failure, ok := errors.AsType[*mapstructure.DecodeError](err); ok {
		byKey[failure.Name()] = failure.Unwrap()
	}
}

func parseWhole(text string, bits int) (int64, error) {
	number, err := strconv.ParseInt(text, 10, bits)
	if err != nil {
		return 0, fmt.Errorf("must be a whole number up to %d", int64(math.MaxInt64)>>(64-bits))
	}
	return number, nil
}

// maxNumber keeps products and sums of weights finite.
const maxNumber = 1e100

func parseNumber(text string) (float64, error) {
	number, err := texts.Number(text)
	if math.Abs(number) > maxNumber {
		err = fmt.Errorf("must be within ±%g", maxNumber)
	}
	return number, err
}

func parseDuration(text string) (time.Duration, error) {
	if _, err := texts.Number(text); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("must be a number of seconds or a duration such as 30s or 5m")
	}
	return d, nil
}

// parsePairs reads key:value pairs. It cuts at the last colon, because a Cinder service name may
// hold one and a host name may not; but before an address, at the first.
func parsePairs(text string, addresses bool) (map[string]string, error) {
	findColon, isValue := strings.LastIndexByte, word.MatchString
	if addresses {
		findColon, isValue = strings.IndexByte, hasScheme
	}
	pairs := map[string]string{}
	for i, item := range texts.List(text) {
		colon := findColon(item, ':')
		key, value := strings.TrimSpace(item[:max(colon, 0)]), strings.TrimSpace(item[colon+1:])
		if !word.MatchString(key) || !isValue(value) {
			return nil, fmt.Errorf("item %d must be key:value", i+1)
		}
		if _, twice := pairs[key]; twice {
			return nil, fmt.Errorf("item %d repeats a key", i+1)
		}
		pairs[key] = value
	}
	return pairs, nil
}
