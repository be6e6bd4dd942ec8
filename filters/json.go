package filters

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/hoststate"
)

const hintQuery = "query"

// A query is a tenant's own program, run on every host, so its size is bounded.
const (
	maxQueryBytes = 8192
	maxQueryTerms = 200
)

// jsonQuery keeps the hosts for which the query hint holds, such as
// ["and", [">=", "$free_ram_mb", 1024], ["=", "$hypervisor_type", "QEMU"]].
func jsonQuery(_ context.Context, req *hoststate.Request) (Check, error) {
	text, err := soleHint(req, hintQuery)
	if text == "" {
		return nil, err
	}
	if len(text) > maxQueryBytes {
		return nil, badQuery("is longer than %d bytes", maxQueryBytes)
	}
	var query []any
	if err := json.Unmarshal([]byte(text), &query); err != nil {
		return nil, badQuery(`must be a JSON list, like [">=", "$free_ram_mb", 1024]`)
	}
	check := &queryCheck{variables: map[string]attribute{}}
	if check.root, err = check.compile(query); err != nil {
		return nil, err
	}
	return check, nil
}

func badQuery(format string, args ...any) error {
	return badRequestf("scheduler hint "+hintQuery+" "+format, args...)
}

type queryCheck struct {
	facts
	root      term
	variables map[string]attribute
	terms     int
}

// term is a compiled part of a query. Its kind is kindAbsent if that depends on the host.
type term struct {
	kind kind
	eval func(*hoststate.Host) operand
}

func constant(o operand) term { return term{o.kind, func(*hoststate.Host) operand { return o }} }

func (c *queryCheck) compile(part any) (term, error) {
	if c.terms++; c.terms > maxQueryTerms {
		return term{}, badQuery("has more than %d terms", maxQueryTerms)
	}
	switch part := part.(type) {
	case []any:
		return c.operation(part)
	case string:
		if part == "" {
			return constant(operand{}), nil
		}
		if name, isVariable := strings.CutPrefix(part, "$"); isVariable {
			return c.variable(name)
		}
	}
	return constant(operandOf(part)), nil
}

func (c *queryCheck) variable(name string) (term, error) {
	if name == "cpu_info" || name == "supported_instances" {
		return term{}, &Delegated{Why: "only Nova compares the whole of a host's " + name}
	}
	a, err := lookupAttribute(strings.Split(name, "."))
	if err != nil {
		return term{}, err
	}
	c.variables[name] = a
	c.facts = append(c.facts, a.facts...)
	if a.number != nil {
		return term{kindNumber, func(h *hoststate.Host) operand {
			return operand{kind: kindNumber, number: a.number(h)}
		}}, nil
	}
	return term{eval: func(h *hoststate.Host) operand { return operandOf(a.value(h)) }}, nil
}

func (c *queryCheck) operation(list []any) (term, error) {
	if len(list) == 0 {
		return constant(truth(true)), nil
	}
	name, _ := list[0].(string)
	apply, known := operators[name]
	if !known {
		return term{}, badQuery("has a list that starts with none of the operators %s",
			strings.Join(slices.Sorted(maps.Keys(operators)), " "))
	}
	args := make([]term, len(list)-1)
	for i := range args {
		var err error
		if args[i], err = c.compile(list[i+1]); err != nil {
			return term{}, err
		}
	}
	if strings.ContainsAny(name, "<>") && mixesKinds(args) {
		return term{}, badQuery("applies %s to values of different types", name)
	}
	present := make([]operand, 0, len(args))
	return term{eval: func(h *hoststate.Host) operand {
		present = present[:0]
		for _, arg := range args {
			if value := arg.eval(h); value.kind != kindAbsent {
				present = append(present, value)
			}
		}
		return apply(present)
	}}, nil
}

func mixesKinds(args []term) bool {
	seen := kindAbsent
	for _, arg := range args {
		if arg.kind != kindAbsent && seen != kindAbsent && arg.kind != seen {
			return true
		}
		seen = max(seen, arg.kind)
	}
	return false
}

func (c *queryCheck) Passes(h *hoststate.Host) bool {
	result := c.root.eval(h)
	if result.kind == kindList {
		return strings.Contains(result.text, "1")
	}
	return result.isTrue()
}

// ReadsLoad tells a count whether it must ask about each instance.
func (c *queryCheck) ReadsLoad() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.variables)), func(a attribute) bool { return a.mayBeLoad() })
}

func (c *queryCheck) Reason(h *hoststate.Host) string {
	reason := "does not satisfy the query"
	for _, name := range slices.Sorted(maps.Keys(c.variables)) {
		a := c.variables[name]
		text, has := a.text(h)
		if !has {
			text = "absent"
		}
		reason += fmt.Sprintf("; $%.60s is %.60s", name, text)
	}
	return reason
}
