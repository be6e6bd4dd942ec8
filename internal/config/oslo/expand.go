package oslo

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	maxReferences = 1000    // followed for one value; this also ends a loop
	maxExpanded   = 1 << 20 // bytes in one value
)

var reference = regexp.MustCompile(`\$\$|\\\$|\$[A-Za-z_]\w*|\$\{[A-Za-z_][\w.]*\}`)

// Lookup returns the unexpanded value of an option, and whether it exists.
type Lookup func(section, key string) (string, bool)

// UndefinedError is a reference to an option that does not exist. Its message
// leaves Name out, because that may be the tail of a password.
type UndefinedError struct{ Name string }

func (*UndefinedError) Error() string {
	return "a '$' refers to an option that is not set; write $$ for a dollar sign"
}

// Expand replaces $key and ${section.key} in a value of the given section.
// A bare key is sought in that section, then in DEFAULT. Both $$ and \$ give $.
func Expand(value, section string, lookup Lookup) (string, error) {
	e := expander{lookup: lookup}
	if err := e.expand(value, section); err != nil {
		return "", err
	}
	return e.out.String(), nil
}

type expander struct {
	lookup     Lookup
	out        strings.Builder
	references int
}

func (e *expander) expand(value, section string) error {
	for e.out.Len() <= maxExpanded {
		at := reference.FindStringIndex(value)
		if at == nil {
			e.out.WriteString(value)
			break
		}
		e.out.WriteString(value[:at[0]])
		if token := value[at[0]:at[1]]; strings.HasSuffix(token, "$") {
			e.out.WriteByte('$')
		} else if err := e.follow(strings.Trim(token, "${}"), section); err != nil {
			return err
		}
		value = value[at[1]:]
	}
	if e.out.Len() > maxExpanded {
		return fmt.Errorf("the value is longer than %d bytes", maxExpanded)
	}
	return nil
}

func (e *expander) follow(name, section string) error {
	if e.references++; e.references > maxReferences {
		return errors.New("its $ references form a loop, or are too many")
	}
	key, sections := name, []string{section, DefaultSection}
	if group, rest, qualified := strings.Cut(name, "."); qualified {
		key, sections = rest, []string{normalSection(group)}
	}
	for _, s := range sections {
		if value, ok := e.lookup(s, key); ok {
			return e.expand(value, s)
		}
	}
	return &UndefinedError{Name: name}
}
