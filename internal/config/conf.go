package config

import (
	"cmp"
	"errors"
	"net"
	"os"
	"regexp"
	"strings"

	"github.com/berth/berth/internal/config/oslo"
	"github.com/berth/berth/internal/support/texts"
)

// secretKey matches the names of nova.conf options that may hold credentials.
var secretKey = regexp.MustCompile(`(?i)pass|secret|token|key|credential|connection|transport_url|database`)

type confKey struct{ section, name string }

// confEntry is a line of a .conf file.
type confEntry struct {
	oslo.Entry
	file   *document
	origin origin
}

func (e confEntry) confKey() confKey { return confKey{e.Section, e.Key} }

// confReader applies .conf files, which unlike YAML files refer to each other's options.
type confReader struct {
	layers *layers
	last   map[confKey]confEntry
	multi  map[*option][]string
	// multiSecret says that a line in multi came from a secret, which later lines do not replace.
	multiSecret bool
	// expanded counts the bytes of all values so far, which $ references can multiply.
	expanded int
	// ignored counts the keys that are not Berth's.
	ignored int
}

func newConfReader(l *layers, docs []*document) *confReader {
	r := &confReader{layers: l, last: map[confKey]confEntry{}, multi: map[*option][]string{}}
	for _, d := range docs {
		for _, e := range d.entries {
			r.last[e.confKey()] = e
		}
	}
	return r
}

func ourSection(name string) string {
	if name == oslo.DefaultSection {
		return ""
	}
	return name
}

func (r *confReader) add(d *document) error {
	for _, e := range d.entries {
		if err := r.addEntry(e); err != nil {
			return err
		}
	}
	return r.addDeprecated(d)
}

func (r *confReader) addEntry(e confEntry) error {
	section := ourSection(e.Section)
	if free := schema().freeSection(section); free != nil {
		return r.layers.setFree(free, e.Key, freeText(e.Entry), e.origin)
	}
	o := schema().lookup(section, e.Key)
	switch shared, ours := schema().sharedWithNova[section]; {
	case o == nil && ours && !shared:
		return unknownKey(e.origin, section, e.Key)
	case o == nil:
		if r.ignored++; r.ignored <= maxCheckedKeys {
			r.warnIfMisspelled(e)
			r.warnIfIndented(e)
		}
		return nil
	}
	return r.set(o, e)
}

// freeText keeps the outer quotes of a text like `"a" in x && y == "b"`, where they are not a pair.
func freeText(e oslo.Entry) string {
	if first, _, _ := strings.Cut(e.Value, "\n"); e.Raw != e.Value && strings.Contains(first, e.Raw[:1]) {
		return e.Raw
	}
	return e.Value
}

func (r *confReader) expand(o *option, e confEntry) (setting, error) {
	at := e.origin
	text, err := oslo.Expand(e.Value, e.Section, func(section, name string) (string, bool) {
		value, ok := r.lookup(section, name)
		at.secret = at.secret || ok && (secretKey.MatchString(name) || schema().freeSection(section) != nil)
		return value, ok
	})
	if undefined, ok := errors.AsType[*oslo.UndefinedError](err); ok && !o.is("secret") && !at.secret &&
		!strings.ContainsAny(e.Value, "@\n") {
		return setting{}, at.errorf(o.key(), "$%s is not set; write $$ for a dollar sign", undefined.Name)
	}
	if err != nil {
		return setting{}, at.errorf(o.key(), "%w", err)
	}
	if r.expanded += len(text); r.expanded > maxFileBytes {
		return setting{}, at.errorf(o.key(), "the values expand past the limit of %d MiB in all", maxFileBytes>>20)
	}
	if o.is("multi") {
		r.multiSecret = r.multiSecret || at.secret
		at.secret = r.multiSecret
		items, whole := o.normalize(text).([]string)
		if !whole {
			items = texts.List(text)
		}
		r.multi[o] = append(r.multi[o], items...)
		return setting{r.multi[o], at}, nil
	}
	return setting{text, at}, nil
}

// lookup finds the target of a $ reference in the .conf files, then among the defaults.
func (r *confReader) lookup(section, name string) (string, bool) {
	if e, ok := r.last[confKey{section, name}]; ok {
		return e.Value, true
	}
	switch (confKey{section, name}) {
	case confKey{oslo.DefaultSection, "host"}:
		host, err := os.Hostname()
		return host, err == nil
	case confKey{oslo.DefaultSection, "my_ip"}:
		return cmp.Or(firstIPv4(), "127.0.0.1"), true
	}
	if o := schema().lookup(ourSection(section), name); o != nil && o.index != nil {
		return o.tag.Get("default"), true
	}
	return "", false
}

func firstIPv4() string {
	addresses, _ := net.InterfaceAddrs() // Without interfaces there is still loopback.
	for _, address := range addresses {
		if n, ok := address.(*net.IPNet); ok && n.IP.To4() != nil && n.IP.IsGlobalUnicast() {
			return n.IP.String()
		}
	}
	return ""
}
