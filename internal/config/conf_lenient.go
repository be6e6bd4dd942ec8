package config

import (
	"cmp"
	"strings"
)

// Some of Nova's options matter little or not at all until nova_rpc.mode is on. Nova may accept a
// value of theirs that Berth cannot, such as one that refers to a default that only Nova knows.

// refusal is a line of a .conf file that a lenient option could not take.
type refusal struct {
	option *option
	origin origin
	err    error
}

// set applies a line. A lenient option that cannot take it stays as it was.
func (r *confReader) set(o *option, e confEntry) error {
	s, err := r.expand(o, e)
	if err == nil && o.lenient {
		if _, err = o.parse(s); err != nil {
			err = s.origin.errorf(o.key(), "%w", err)
		}
	}
	switch {
	case err == nil:
		return r.layers.set(o, s)
	case !o.lenient:
		return err
	case len(r.layers.refusals) < maxWarnings:
		r.layers.refusals = append(r.layers.refusals, refusal{o, e.origin, err})
	}
	return nil
}

// refused returns the refusals that count: with nova_rpc on, those that no stronger layer replaced.
func (l *layers) refused(c *Config) (errs []error) {
	for _, r := range l.refusals {
		replaced := c.origins[r.option.key()].rank > r.origin.rank
		if c.NovaRPC.Mode != "off" && !replaced {
			errs = append(errs, r.err)
		}
	}
	return errs
}

// formerly lists the deprecated names of an option.
func (o *option) formerly() (keys []confKey) {
	for name := range strings.FieldsSeq(o.tag.Get("was")) {
		section, key, qualified := strings.Cut(name, ".")
		if !qualified {
			section = o.confSection()
		}
		keys = append(keys, confKey{section, cmp.Or(key, name)})
	}
	return keys
}

// addDeprecated applies the deprecated names of options that no .conf file sets by the current one.
func (r *confReader) addDeprecated(d *document) error {
	for _, e := range d.entries {
		key, entry := confKey{e.Section, e.Key}, confEntry{e, d, d.at(e.Line)}
		o := schema().deprecated[key]
		if o == nil || !o.is("multi") && r.last[key].origin != entry.origin {
			continue
		}
		if _, current := r.last[confKey{o.confSection(), o.name}]; !current {
			if err := r.set(o, entry); err != nil {
				return err
			}
		}
	}
	return nil
}
