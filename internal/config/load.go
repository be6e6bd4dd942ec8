package config

import (
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

// Ranks order the layers. Files count up from 1.
const (
	rankDefault  = 0
	rankVariable = math.MaxInt - 1
	rankFlag     = math.MaxInt
)

const maxWarnings = 100

// origin is where a value was set.
type origin struct {
	place  string // "file:line", a variable or a flag
	rank   int
	secret bool // the value was expanded from a secret
}

func (o origin) errorf(key, format string, args ...any) error {
	return fmt.Errorf("%s: %s: %w", o.place, key, fmt.Errorf(format, args...))
}

// setting is a value as written: a string, []string or map[string]string. Viper
// sees it as opaque, so it cannot fold the case of map keys or cut them at dots.
type setting struct {
	value  any
	origin origin
}

var defaultOrigin = origin{place: "default", rank: rankDefault}

// Load reads the files in order, then BERTH_* variables, then the flags that
// were given (see AddFlags; flags may be nil). Each overrides what came before.
// A directory stands for its *.conf files. Errors and warnings name the file and
// line, and hold no secret.
func Load(files []string, flags *pflag.FlagSet) (*Config, []string, error) {
	docs, err := readDocuments(files)
	if err != nil {
		return nil, nil, err
	}
	l := newLayers(flags)
	l.warnOfSkippedFiles(files, docs)
	if err := l.addDocuments(docs); err != nil {
		return nil, nil, err
	}
	if err := l.bindOverrides(); err != nil {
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
	c, err := newLayers(nil).config()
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
func (c *Config) Origin(key string) string {
	if o, ok := c.origins[key]; ok {
		return o.place
	}
	return defaultOrigin.place
}

// IsSet reports whether a file, variable or flag gave the key its value.
func (c *Config) IsSet(key string) bool { return c.origins[key].rank != rankDefault }

// layers stacks the sources of settings. Viper decides which wins: a default, a file, a variable or a flag.
type layers struct {
	viper    *viper.Viper
	flags    *pflag.FlagSet
	plugins  map[string]*option             // multipliers of plugin weighers, by name
	free     map[*option]map[string]setting // entries of the free sections
	warnings []string
	refusals []refusal
}

func newLayers(flags *pflag.FlagSet) *layers {
	// With a delimiter that no key holds, "section.name" is one flat key.
	l := &layers{
		viper: viper.NewWithOptions(viper.KeyDelimiter("\n")), flags: flags,
		plugins: map[string]*option{}, free: map[*option]map[string]setting{},
	}
	for _, o := range schema().options {
		l.viper.SetDefault(o.slot(), setting{o.tag.Get("default"), defaultOrigin})
		if o.isFreeSection() {
			l.free[o] = map[string]setting{}
		}
	}
	return l
}

func (l *layers) warn(at origin, format string, args ...any) {
	if len(l.warnings) < maxWarnings {
		l.warnings = append(l.warnings, at.place+": "+fmt.Sprintf(format, args...))
	} else if len(l.warnings) == maxWarnings {
		l.warnings = append(l.warnings, "further warnings are left out")
	}
}

// set records a file's value over those of earlier lines and files.
func (l *layers) set(o *option, s setting) error {
	if o.index == nil {
		l.plugins[o.name] = o
	}
	return l.viper.MergeConfigMap(map[string]any{o.slot(): s})
}

// bindOverrides puts the variables and flags over the files.
func (l *layers) bindOverrides() error {
	l.viper.SetEnvPrefix("BERTH")
	l.viper.SetEnvKeyReplacer(strings.NewReplacer(".", "_"))
	l.viper.AutomaticEnv()
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		isFor := func(o *option) bool { return o != nil && o.variable() == name }
		if value == "" || !strings.HasPrefix(name, "BERTH_") || slices.ContainsFunc(l.options(), isFor) {
			continue
		}
		multiplier := strings.TrimPrefix(strings.ToLower(name), "berth_filter_scheduler_")
		if o := schema().lookup(multiplierSection, multiplier); isFor(o) {
			l.plugins[o.name] = o
		} else {
			l.warnOfStrayVariable(name)
		}
	}
	var errs []error
	for _, o := range l.options() {
		if flag := l.givenFlag(o); flag != nil {
			errs = append(errs, l.viper.BindPFlag(o.slot(), flag))
		}
	}
	return errors.Join(errs...)
}

// options lists every option that holds one setting.
func (l *layers) options() []*option {
	var options []*option
	for _, o := range schema().options {
		if !o.isFreeSection() {
			options = append(options, o)
		}
	}
	for _, name := range sortedKeys(l.plugins) {
		options = append(options, l.plugins[name])
	}
	return options
}

func (l *layers) givenFlag(o *option) *pflag.Flag {
	if name := o.tag.Get("flag"); l.flags != nil && l.flags.Changed(name) {
		return l.flags.Lookup(name)
	}
	return nil
}

// get returns the setting that wins.
func (l *layers) get(o *option) setting {
	value := l.viper.Get(o.slot())
	if s, ok := value.(setting); ok {
		return s
	}
	if flag := l.givenFlag(o); flag != nil {
		return setting{value, origin{place: "--" + flag.Name, rank: rankFlag}}
	}
	if value == nil {
		return setting{"", defaultOrigin}
	}
	return setting{value, origin{place: o.variable(), rank: rankVariable}}
}

func (l *layers) config() (*Config, error) {
	c := &Config{origins: map[string]origin{}}
	c.FilterScheduler.PluginMultipliers = map[string]float64{}
	var errs []error
	for _, o := range l.options() {
		s := l.get(o)
		c.origins[o.key()] = s.origin
		value, err := o.parse(s)
		switch {
		case err != nil:
			errs = append(errs, s.origin.errorf(o.key(), "%w", err))
		case o.index != nil:
			o.field(c).Set(reflect.ValueOf(value))
		case s.value != "":
			c.FilterScheduler.PluginMultipliers[o.name] = reflect.ValueOf(value).Float()
		}
	}
	for o, entries := range l.free {
		values := map[string]string{}
		for name, s := range entries {
			values[name] = fmt.Sprint(s.value)
			c.origins[joinKey(o.name, name)] = s.origin
		}
		o.field(c).Set(reflect.ValueOf(values))
	}
	if err := errors.Join(append(errs, l.refused(c)...)...); err != nil {
		return nil, err
	}
	return c, c.settle()
}
