package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/support/texts"
)

var (
	// plainKey has no capitals: viper would fold RAM_weight_multiplier onto the real key.
	plainKey   = regexp.MustCompile(`^[a-z0-9_-]{1,100}$`)
	pluginName = regexp.MustCompile(`^[\w.-]{1,200}$`)
	word       = regexp.MustCompile(`^[^\s=]+$`)
	podName    = regexp.MustCompile(`^[a-z0-9-]{1,63}/[a-z0-9.-]{1,253}$`)
	// roleEntry takes only hexadecimal ids, so that a project's name is refused rather than never matched.
	roleEntry = regexp.MustCompile(`^[^\s=@]+(@(system|[0-9a-f-]+))?$`)
	// showable is what an error may quote: too plain to be a URL or a stray "key = value" line.
	showable = regexp.MustCompile(`^[\w .,#;%+-]{1,60}$`)
)

// forms are the values of the "form" tag.
var forms = map[string]struct {
	want  string
	valid func(string) bool
}{
	"name":    {"a name of letters, digits, '_', '-' and '.'", pluginName.MatchString},
	"word":    {"one word", word.MatchString},
	"pod":     {"namespace/name", podName.MatchString},
	"role":    {"ROLE, ROLE@system or ROLE@PROJECT_ID", isRole},
	"ratio":   {"name=number, within ±1e+100", isRatio},
	"address": {"host:port", isAddress},
	"url":     {"an http or https URL", texts.IsHTTPURL},
}

// Ratios turns a loaded list of name=number items, such as Metrics.WeightSetting, into a map.
func Ratios(items []string) map[string]float64 {
	ratios := make(map[string]float64, len(items))
	for _, item := range items {
		if name, ratio, err := cutRatio(item); err == nil {
			ratios[name] = ratio
		}
	}
	return ratios
}

func cutRatio(item string) (string, float64, error) {
	name, number, _ := strings.Cut(item, "=")
	ratio, err := parseNumber(strings.TrimSpace(number))
	return strings.TrimSpace(name), ratio, err
}

func isRatio(item string) bool {
	name, _, err := cutRatio(item)
	return err == nil && word.MatchString(name)
}

// isRole refuses oslo.policy's role:NAME, which would pass for a role that nobody has.
func isRole(item string) bool {
	return roleEntry.MatchString(item) && !strings.HasPrefix(item, "role:")
}

func isAddress(text string) bool {
	host, port, err := net.SplitHostPort(text)
	if err != nil || strings.ContainsAny(host, "@/ ") {
		return false
	}
	_, err = strconv.ParseUint(port, 10, 16)
	return err == nil
}

// parse converts a setting to the option's type. An empty scalar means the default.
// Viper's own conversions would read 30 as nanoseconds and 010 as 8, and refuse yes and on.
func (o *option) parse(s setting) (any, error) {
	switch o.kind.Kind() {
	case reflect.Slice:
		return o.parseList(s)
	case reflect.Map:
		return o.parseMap(s)
	}
	text, ok := s.value.(string)
	if !ok {
		return nil, errors.New("must be a single value, not a list or a map")
	}
	if text = strings.TrimSpace(text); text == "" {
		text = o.tag.Get("default")
	}
	if text == "" {
		return reflect.Zero(o.kind).Interface(), nil
	}
	if strings.Contains(text, "\n") {
		return nil, errors.New("must be on one line; an indented line continues the value above it")
	}
	value, err := o.parseScalar(text)
	if err == nil {
		err = o.checkBounds(value)
	}
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, o.quote(s, text))
	}
	return value, nil
}

// quote repeats a refused value only if it cannot be a secret.
func (o *option) quote(s setting, text string) string {
	if o.is("secret") || s.origin.secret || !showable.MatchString(text) {
		return ""
	}
	return fmt.Sprintf(", not %q", text)
}

func (o *option) parseScalar(text string) (any, error) {
	switch o.kind {
	case reflect.TypeFor[bool]():
		return texts.Bool(text)
	case reflect.TypeFor[float64]():
		return parseNumber(text)
	case reflect.TypeFor[time.Duration]():
		if seconds, err := texts.Number(text); o.lenient && err == nil && seconds < 0 {
			return time.Duration(0), nil // Nova takes any whole number.
		}
		return parseDuration(text)
	case reflect.TypeFor[int64]():
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, errors.New("must be a whole number")
		}
		return n, nil
	case reflect.TypeFor[int]():
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("must be a whole number up to %d", math.MaxInt32)
		}
		return int(n), nil
	}
	if choices := o.tag.Get("oneof"); choices != "" {
		if text = strings.ToLower(text); !slices.Contains(strings.Split(choices, ","), text) {
			return nil, fmt.Errorf("must be one of %s", strings.ReplaceAll(choices, ",", ", "))
		}
	}
	return text, o.checkForm(text)
}

func (o *option) checkForm(text string) error {
	if form, ok := forms[o.tag.Get("form")]; ok && !form.valid(text) {
		return fmt.Errorf("must be %s", form.want)
	}
	return nil
}

func (o *option) checkBounds(value any) error {
	number := func(v any) float64 { return reflect.ValueOf(v).Convert(reflect.TypeFor[float64]()).Float() }
	for _, bound := range []struct {
		tag, words string
		sign       float64
	}{{"min", "at least", 1}, {"max", "at most", -1}} {
		text := o.tag.Get(bound.tag)
		if text == "" {
			continue
		}
		limit, err := o.parseScalar(text)
		if err != nil {
			return err
		}
		if bound.sign*(number(value)-number(limit)) < 0 {
			return fmt.Errorf("must be %s %s", bound.words, text)
		}
	}
	return nil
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

// items cuts a text into the items of a list.
func (o *option) items(text string) []string {
	if text = strings.TrimSpace(text); o.is("whole") && text != "" {
		return []string{text}
	}
	return texts.List(text)
}

func (o *option) parseList(s setting) ([]string, error) {
	var items []string
	switch value := s.value.(type) {
	case string:
		items = o.items(value)
	case []string:
		items = value
	default:
		return nil, errors.New("must be a list, not a map")
	}
	for i, item := range items {
		if strings.Contains(item, "\n") && !o.is("whole") {
			return nil, fmt.Errorf("item %d runs over two lines; a comma is missing, or a line is indented by mistake", i+1)
		}
		if err := o.checkForm(item); err != nil {
			return nil, fmt.Errorf("item %d %w%s", i+1, err, o.quote(s, item))
		}
	}
	return items, nil
}

func (o *option) parseMap(s setting) (map[string]string, error) {
	switch value := s.value.(type) {
	case map[string]string:
		for key, text := range value {
			if o.is("addresses") && !strings.Contains(text, "://") {
				return nil, errors.New("each value must be an address such as mysql://user:password@host/name")
			}
			if strings.TrimSpace(text) == "" {
				return nil, fmt.Errorf("%q has no value", key)
			}
		}
		return value, nil
	case string:
		return o.parsePairs(value)
	}
	return nil, errors.New("must be a map, not a list")
}

// parsePairs reads key:value pairs. It cuts at the last colon, because a Cinder service name may
// hold one and a host name may not; but before an address, at the first.
func (o *option) parsePairs(text string) (map[string]string, error) {
	pairs := map[string]string{}
	for i, item := range texts.List(text) {
		colon, isValue := strings.LastIndexByte(item, ':'), word.MatchString
		if o.is("addresses") {
			colon, isValue = strings.IndexByte(item, ':'), func(text string) bool { return strings.Contains(text, "://") }
		}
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
