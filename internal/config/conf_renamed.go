package config

import "github.com/berth/berth/internal/config/oslo"

// addDeprecated applies the deprecated names of options that no .conf file sets by the current one.
func (r *confReader) addDeprecated(d *document) error {
	for _, e := range d.entries {
		o := schema().deprecated[e.confKey()]
		if o == nil {
			continue
		}
		if _, current := r.last[confKey{o.confSection(), o.name}]; !current {
			if err := r.set(o, e); err != nil {
				return err
			}
		}
	}
	return nil
}

// addLegacy applies the retired names, after every file: the new name wins wherever it stands.
func (r *confReader) addLegacy() error {
	for _, name := range sortedKeys(schema().legacy) {
		o := schema().legacy[name]
		e, ok := r.last[confKey{oslo.DefaultSection, name}]
		if !ok {
			continue
		}
		if current := r.layers.origins[o.key()]; current.rank != rankDefault {
			r.layers.warn(e.origin, "[DEFAULT] %s is retired and ignored; %s (%s) wins",
				name, o.key(), current.place)
			continue
		}
		r.layers.warn(e.origin,
			"[DEFAULT] %s is retired; Berth uses it, but current Nova does not: rename it to [%s] %s",
			name, o.section, o.name)
		if err := r.set(o, e); err != nil {
			return err
		}
	}
	return nil
}
