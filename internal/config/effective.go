package config

import (
	"fmt"
	"log/slog"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const redacted = "<redacted>"

var (
	urlCredentials = regexp.MustCompile(`(://).*@|^[^/@\s]*:[^/\s]*@([^@]*:\d+)$`)
	urlQuery       = regexp.MustCompile(`(://[^?]*\?).*`)
)

// Effective returns every setting in the layout of the YAML file, ready for
// JSON. Secrets, and the credentials in URLs, are redacted.
func (c *Config) Effective() map[string]any {
	all := map[string]any{}
	c.eachShown(func(section, name string, value any) {
		into := all
		if section != "" {
			if all[section] == nil {
				all[section] = map[string]any{}
			}
			into, _ = all[section].(map[string]any)
		}
		into[name] = value
	})
	return all
}

// String returns the same as Effective for people to read: a line for each key,
// with the origin of those that were set.
func (c *Config) String() string {
	var out strings.Builder
	c.eachShown(func(section, name string, value any) {
		key := joinKey(section, name)
		line := strings.TrimSpace(key + " = " + valueText(value))
		if c.IsSet(key) {
			line += "  (" + c.Origin(key) + ")"
		}
		out.WriteString(line + "\n")
	})
	return out.String()
}

// LogValue keeps secrets out of a log that is handed the whole configuration.
func (c *Config) LogValue() slog.Value { return slog.AnyValue(c.Effective()) }

func (c *Config) eachShown(visit func(section, name string, value any)) {
	show := func(section, name string, value any, secret bool) {
		visit(section, name, redact(value, secret || c.origins[joinKey(section, name)].secret))
	}
	options := schema().options
	for i, o := range options {
		value := o.field(c).Interface()
		if entries, ok := value.(map[string]string); ok && o.isFreeSection() {
			for _, name := range sortedKeys(entries) {
				show(o.name, name, entries[name], o.is("secret"))
			}
			continue
		}
		show(o.section, o.name, value, o.is("secret"))
		if o.section == multiplierSection && options[i+1].section != multiplierSection {
			for _, name := range sortedKeys(c.FilterScheduler.PluginMultipliers) {
				show(o.section, name, c.FilterScheduler.PluginMultipliers[name], false)
			}
		}
	}
}

func redact(value any, secret bool) any {
	if v := reflect.ValueOf(value); secret && !v.IsZero() && (v.Kind() != reflect.Map || v.Len() > 0) {
		return redacted
	}
	switch value := value.(type) {
	case time.Duration:
		return value.String()
	case string:
		return redactURL(value)
	case []string:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = redactURL(item)
		}
		return items
	}
	return value
}

func redactURL(text string) string {
	text = urlCredentials.ReplaceAllString(text, "${1}"+redacted+"@${2}")
	return urlQuery.ReplaceAllString(text, "${1}"+redacted)
}

func valueText(value any) string {
	switch value := value.(type) {
	case []string:
		return strings.Join(value, ", ")
	case map[string]string:
		var pairs []string
		for _, key := range sortedKeys(value) {
			pairs = append(pairs, key+":"+value[key])
		}
		return strings.Join(pairs, ", ")
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return strings.ReplaceAll(fmt.Sprint(value), "\n", "\n    ")
}
