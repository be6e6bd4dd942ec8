package config

import (
	"slices"

	"github.com/berth/berth/internal/config/oslo"
)

// ConfLookup returns each value that an option is given, in order. They may be secrets.
type ConfLookup func(section, key string) []string

// Last returns the value that counts for an option that takes one, or "".
func (l ConfLookup) Last(section, key string) string {
	if values := l(section, key); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// LookUpConf reads the .conf files among those that [Load] takes, for the options that are
// not Berth's. It returns nil if there are none. A value that cannot be expanded stays as written.
func LookUpConf(files []string) (ConfLookup, error) {
	docs, err := readDocuments(files)
	if err != nil || !slices.ContainsFunc(docs, func(d *document) bool { return d.isConf }) {
		return nil, err
	}
	reader := newConfReader(nil, docs)
	return func(section, key string) (values []string) {
		for _, d := range docs {
			for _, e := range d.entries {
				if e.Section != section || e.Key != key {
					continue
				}
				value, err := oslo.Expand(e.Value, section, reader.lookup)
				if err != nil {
					value = e.Value
				}
				values = append(values, value)
			}
		}
		return values
	}, nil
}
