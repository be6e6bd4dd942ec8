package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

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

func hasScheme(text string) bool { return strings.Contains(text, "://") }

// check holds a decoded value to the option's tags. s is its normalized text, and decodeErr is
// the decoder's error for it. The error names the origin and the key.
func (o *option) check(s setting, value any, decodeErr error) error {
	var text string // the part that is at fault
	if o.isScalar() {
		text, _ = s.value.(string)
	}
	err := decodeErr
	switch {
	case strings.Contains(text, "\n"):
		err = errors.New("must be on one line; an indented line continues the value above it")
	case err != nil:
	case o.kind.Kind() == reflect.Slice:
		text, err = o.checkItems(value.([]string))
	case o.kind.Kind() == reflect.Map:
		err = o.checkPairs(value.(map[string]string))
	case text != "":
		err = cmp.Or(o.checkChoice(text), o.checkForm(text), o.checkBounds(value))
	}
	switch {
	case err == nil:
		return nil
	case o.is("secret") || s.origin.secret || !showable.MatchString(text):
		return s.origin.errorf(o.key(), "%w", err)
	}
	return s.origin.errorf(o.key(), "%w, not %q", err, text)
}

func (o *option) checkChoice(text string) error {
	if choices := texts.List(o.tag.Get("oneof")); len(choices) > 0 && !slices.Contains(choices, text) {
		return fmt.Errorf("must be one of %s", strings.Join(choices, ", "))
	}
	return nil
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
		limit, err := fromText(reflect.TypeOf(text), o.kind, text)
		if err != nil {
			return err
		}
		if bound.sign*(number(value)-number(limit)) < 0 {
			return fmt.Errorf("must be %s %s", bound.words, text)
		}
	}
	return nil
}

// checkItems also returns the item that it refuses.
func (o *option) checkItems(items []string) (string, error) {
	for i, item := range items {
		if strings.Contains(item, "\n") && !o.is("whole") {
			return item, fmt.Errorf("item %d runs over two lines; a comma is missing, or a line is indented by mistake",
				i+1)
		}
		if err := o.checkForm(item); err != nil {
			return item, fmt.Errorf("item %d %w", i+1, err)
		}
	}
	return "", nil
}

func (o *option) checkPairs(pairs map[string]string) error {
	for _, key := range sortedKeys(pairs) {
		if o.is("addresses") && !hasScheme(pairs[key]) {
			return errors.New("each value must be an address such as mysql://user:password@host/name")
		}
		if strings.TrimSpace(pairs[key]) == "" {
			return fmt.Errorf("%q has no value", key)
		}
	}
	return nil
}
