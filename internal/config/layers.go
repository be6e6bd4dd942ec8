package config

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

const (
	maxWarnings          = 100
	maxPluginMultipliers = 1000
)

// layers is the settings while they are read. Viper has the values, and decides which one wins:
// a default, a file's, a variable's or a flag's.
type layers struct {
	viper    *viper.Viper
	origins  map[string]origin            // by key; viper does not record them
	plugins  map[string]*option           // multipliers of plugin weighers, by name
	free     map[string]map[string]string // entries of the free sections
	warnings []string
	skipped  []skippedLine
}

func newLayers() *layers {
	l := &layers{
		viper: viper.New(), origins: map[string]origin{},
		plugins: map[string]*option{}, free: map[string]map[string]string{},
	}
	for _, o := range schema().options {
		if o.isFreeSection() {
			l.free[o.name] = map[string]string{}
		} else {
			l.viper.SetDefault(o.key(), o.tag.Get("default"))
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
		if l.plugins[o.name] = o; len(l.plugins) > maxPluginMultipliers {
			return s.origin.errorf(o.key(), "the limit is %d multipliers of plugin weighers", maxPluginMultipliers)
		}
	}
	l.origins[o.key()] = s.origin
	values := map[string]any{o.name: s.value}
	if o.section != "" {
		values = map[string]any{o.section: values}
	}
	return l.viper.MergeConfigMap(values)
}

// setFree records an entry of a free section. Such sections merge across files, name by name.
func (l *layers) setFree(section *option, name, text string, at origin) error {
	if !pluginName.MatchString(name) {
		return at.errorf(section.name, "each key must be %s", forms["name"].want)
	}
	l.free[section.name][name], l.origins[joinKey(section.name, name)] = strings.TrimSpace(text), at
	return nil
}

// options lists every option that holds one setting.
func (l *layers) options() []*option {
	options := slices.DeleteFunc(slices.Clone(schema().options), (*option).isFreeSection)
	for _, name := range sortedKeys(l.plugins) {
		options = append(options, l.plugins[name])
	}
	return options
}

// bindOverrides puts the variables and flags over the files. Each variable is bound by name: with viper's
// AutomaticEnv, BERTH_LOG would hide the whole log section, and a hook's BERTH_HOST would set host.
func (l *layers) bindOverrides(flags *pflag.FlagSet) (err error) {
	l.findOtherVariables()
	for _, o := range l.options() {
		err = errors.Join(err, l.viper.BindEnv(o.key(), o.variable()))
		if os.Getenv(o.variable()) != "" {
			l.origins[o.key()] = origin{place: o.variable(), rank: rankVariable}
		}
		if name := o.tag.Get("flag"); flags != nil && flags.Changed(name) {
			err = errors.Join(err, l.viper.BindPFlag(o.key(), flags.Lookup(name)))
			l.origins[o.key()] = origin{place: "--" + name, rank: rankFlag}
		}
	}
	return err
}

// findOtherVariables looks at the BERTH_* variables that no known option has. One may
// be the multiplier of a plugin weigher, or a misspelling.
func (l *layers) findOtherVariables() {
	known := l.options()
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		isFor := func(o *option) bool { return o != nil && o.variable() == name }
		if value == "" || !strings.HasPrefix(name, "BERTH_") || slices.ContainsFunc(known, isFor) {
			continue
		}
		multiplier := strings.TrimPrefix(strings.ToLower(name), "berth_filter_scheduler_")
		if o := schema().lookup(multiplierSection, multiplier); isFor(o) {
			l.plugins[o.name] = o
		} else {
			l.warnOfStrayVariable(name)
		}
	}
}

// config decodes and checks the values that win. It reports every bad one.
func (l *layers) config() (*Config, error) {
	options := l.options()
	for _, o := range options {
		l.viper.Set(o.key(), o.normalize(l.viper.Get(o.key())))
	}
	for name, entries := range l.free {
		l.viper.Set(name, entries)
	}
	c, decodeErrs := &Config{origins: l.origins}, map[string]error{}
	errorsByKey(l.viper.Unmarshal(c, byKeyTags), decodeErrs)

	var errs []error
	c.FilterScheduler.PluginMultipliers = map[string]float64{}
	for _, o := range options {
		switch s := (setting{l.viper.Get(o.key()), l.origins[o.key()]}); {
		case o.index != nil:
			errs = append(errs, o.check(s, o.field(c).Interface(), decodeErrs[o.key()]))
		case s.value != "":
			value, err := o.decode(s)
			c.FilterScheduler.PluginMultipliers[o.name], _ = value.(float64)
			errs = append(errs, err)
		}
	}
	if err := errors.Join(append(errs, l.errorsOfSkipped(c)...)...); err != nil {
		return nil, err
	}
	return c, c.derive()
}
