package config

import (
	"cmp"
	"fmt"
	"math"
	"reflect"

	"github.com/spf13/pflag"
)

// Ranks order the layers. Files count up from 1.
const (
	rankDefault  = 0
	rankVariable = math.MaxInt - 1
	rankFlag     = math.MaxInt
)

// origin is where a value was set. That of a default is the zero value.
type origin struct {
	place  string // "file:line", a variable or a flag
	rank   int
	secret bool // the value was expanded from a secret
}

func (o origin) errorf(key, format string, args ...any) error {
	return fmt.Errorf("%s: %s: %w", o.place, key, fmt.Errorf(format, args...))
}

// setting is a value as written: a string, []string or map[string]string. Unlike in a map[string]any,
// viper does not fold the case of that map's keys or cut them at dots, which would damage host names.
type setting struct {
	value  any
	origin origin
}

// Load reads the files in order, then BERTH_* variables, then the flags that
// were given (see AddFlags; flags may be nil). Each overrides what came before.
// A directory stands for its *.conf files. Errors and warnings name the file and
// line, and hold no secret.
func Load(files []string, flags *pflag.FlagSet) (*Config, []string, error) {
	docs, err := readDocuments(files)
	if err != nil {
		return nil, nil, err
	}
	l := newLayers()
	l.warnOfSkippedFiles(files, docs)
	if err := l.addDocuments(docs); err != nil {
		return nil, nil, err
	}
	if err := l.bindOverrides(flags); err != nil {
		return nil, nil, err
	}
	c, err := l.config()
	if err != nil {
		return nil, nil, err
	}
	return c, l.warnings, nil
}

// Default returns the built-in settings, untouched by BERTH_* variables.
func Default() *Config {
	c, err := newLayers().config()
	if err != nil {
		panic(fmt.Sprintf("config: bad struct tag: %v", err))
	}
	return c
}

// AddFlags defines the named flags, such as "listen" and "data-dir", for Load to read.
// It panics on a name that no "flag" tag has.
func AddFlags(flags *pflag.FlagSet, names ...string) {
	byFlag := map[string]*option{}
	for _, o := range schema().options {
		byFlag[o.tag.Get("flag")] = o
	}
	for _, name := range names {
		o := byFlag[name]
		if o == nil {
			panic("config: no setting has the flag " + name)
		}
		flags.String(name, o.tag.Get("default"), o.tag.Get("help"))
	}
}

// Origin says where a key such as "filter_scheduler.enabled_filters" or
// "expression_filters.NAME" got its value: "file:line", a variable, a flag or "default".
func (c *Config) Origin(key string) string { return cmp.Or(c.origins[key].place, "default") }

// IsSet reports whether a file, variable or flag gave the key its value.
func (c *Config) IsSet(key string) bool { return c.origins[key].rank != rankDefault }

// ChangedKeys names the settings whose values differ in next.
func (c *Config) ChangedKeys(next *Config) (keys []string) {
	for _, o := range schema().options {
		if !reflect.DeepEqual(o.field(c).Interface(), o.field(next).Interface()) {
			keys = append(keys, o.key())
		}
	}
	return keys
}
