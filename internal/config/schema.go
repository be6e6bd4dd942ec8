package config

import (
	"cmp"
	"reflect"
	"strings"
	"sync"

	"github.com/berth/berth/internal/config/oslo"
)

// option is one tagged field of Config.
type option struct {
	section string // empty at the top level
	name    string
	index   []int // of its field; nil for the multiplier of a plugin weigher
	kind    reflect.Type
	tag     reflect.StructTag
	lenient bool
}

func (o *option) key() string { return joinKey(o.section, o.name) }

func (o *option) is(tag string) bool { return o.tag.Get(tag) == "true" }

func (o *option) isScalar() bool {
	return o.kind.Kind() != reflect.Slice && o.kind.Kind() != reflect.Map
}

// isFreeSection reports whether the option is a whole section with keys of the operator's choice.
func (o *option) isFreeSection() bool { return o.section == "" && o.kind.Kind() == reflect.Map }

// confSection is the section of a .conf file in which the option stands.
func (o *option) confSection() string {
	if o.isFreeSection() {
		return o.name
	}
	return cmp.Or(o.section, oslo.DefaultSection)
}

// variable is the name of the option's environment variable.
func (o *option) variable() string {
	return "BERTH_" + strings.ToUpper(strings.ReplaceAll(cmp.Or(o.tag.Get("variable"), o.key()), ".", "_"))
}

// deprecatedNames lists the earlier names that oslo.config still accepts for the option.
func (o *option) deprecatedNames() (keys []confKey) {
	for name := range strings.FieldsSeq(o.tag.Get("was")) {
		if section, key, qualified := strings.Cut(name, "."); qualified {
			keys = append(keys, confKey{section, key})
		} else {
			keys = append(keys, confKey{o.confSection(), name})
		}
	}
	return keys
}

func (o *option) field(c *Config) reflect.Value {
	return reflect.ValueOf(c).Elem().FieldByIndex(o.index)
}

func joinKey(section, name string) string {
	if section == "" {
		return name
	}
	return section + "." + name
}

// keySpace is what the tags of Config declare.
type keySpace struct {
	options    []*option // in the order of the fields
	byKey      map[string]*option
	legacy     map[string]*option
	deprecated map[confKey]*option
	// sharedWithNova has an entry for each section of fixed keys: true if Nova has keys there too.
	sharedWithNova map[string]bool
}

var schema = sync.OnceValue(func() *keySpace {
	s := &keySpace{
		byKey: map[string]*option{}, legacy: map[string]*option{}, deprecated: map[confKey]*option{},
		sharedWithNova: map[string]bool{"": true},
	}
	s.add("", nil, reflect.TypeFor[Config](), false)
	return s
})

func (s *keySpace) add(section string, parent []int, t reflect.Type, allLenient bool) {
	for f := range t.Fields() {
		name := f.Tag.Get("key")
		index := append(parent[:len(parent):len(parent)], f.Index...)
		lenient := allLenient || f.Tag.Get("lenient") == "true"
		switch {
		case name == "":
		case f.Type.Kind() == reflect.Struct:
			s.sharedWithNova[name] = f.Tag.Get("nova") == "true"
			s.add(name, index, f.Type, lenient)
		default:
			o := &option{section: section, name: name, index: index, kind: f.Type, tag: f.Tag, lenient: lenient}
			s.options = append(s.options, o)
			s.byKey[o.key()] = o
			if old := f.Tag.Get("legacy"); old != "" {
				s.legacy[old] = o
			}
			for _, old := range o.deprecatedNames() {
				s.deprecated[old] = o
			}
		}
	}
}

const (
	multiplierSection = "filter_scheduler"
	multiplierSuffix  = "_weight_multiplier"
	metricsMultiplier = "metrics" + multiplierSuffix
)

// lookup finds a key of a section of fixed keys. The multiplier of a plugin
// weigher comes back as an option with no field.
func (s *keySpace) lookup(section, name string) *option {
	if o := s.byKey[joinKey(section, name)]; o != nil && o.section == section && !o.isFreeSection() {
		return o
	}
	if section == multiplierSection && strings.HasSuffix(name, multiplierSuffix) && name != metricsMultiplier &&
		plainKey.MatchString(name) {
		return &option{section: section, name: name, kind: reflect.TypeFor[float64]()}
	}
	return nil
}

func (s *keySpace) freeSection(name string) *option {
	if o := s.byKey[name]; o != nil && o.isFreeSection() {
		return o
	}
	return nil
}

// names lists the keys of a section; at the top level, the sections too.
func (s *keySpace) names(section string) []string {
	var names []string
	for _, o := range s.options {
		switch {
		case o.section == section:
			names = append(names, o.name)
		case section == "" && names[len(names)-1] != o.section:
			names = append(names, o.section)
		}
	}
	return names
}
