package filters

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/match/specmatch"
)

// operand is a value in a query. Operators treat it as Nova's Python does: a
// boolean is the number 0 or 1, and what is absent is left out.
type operand struct {
	kind   kind
	number float64
	text   string
}

type kind uint8

const (
	kindAbsent kind = iota
	kindNumber
	kindText
	// kindList is what "not" gives: a boolean for each argument, as 0 and 1 in
	// text. Inside another operator it is true unless it is empty.
	kindList
	// kindOther is an object or a host's list, which equals nothing. number is its length.
	kindOther
)

func operandOf(value any) operand {
	switch value := value.(type) {
	case bool:
		return truth(value)
	case float64:
		return operand{kind: kindNumber, number: value}
	case string:
		return operand{kind: kindText, text: value}
	case []any:
		return operand{kind: kindOther, number: float64(len(value))}
	case map[string]any:
		return operand{kind: kindOther, number: float64(len(value))}
	}
	return operand{}
}

func truth(holds bool) operand {
	if holds {
		return operand{kind: kindNumber, number: 1}
	}
	return operand{kind: kindNumber}
}

func (o operand) isTrue() bool  { return o.number != 0 || o.text != "" }
func (o operand) isFalse() bool { return !o.isTrue() }

func (o operand) is(operator string, other operand) bool {
	return o.kind == other.kind && o.kind != kindOther &&
		specmatch.Compare(operator, cmp.Or(cmp.Compare(o.number, other.number), cmp.Compare(o.text, other.text)), 0)
}

var operators = map[string]func(args []operand) operand{
	"=":   comparison("=="),
	"<":   comparison("<"),
	"<=":  comparison("<="),
	">":   comparison(">"),
	">=":  comparison(">="),
	"or":  func(args []operand) operand { return truth(slices.ContainsFunc(args, operand.isTrue)) },
	"and": func(args []operand) operand { return truth(!slices.ContainsFunc(args, operand.isFalse)) },
	"in": func(args []operand) operand {
		return truth(len(args) > 1 && slices.ContainsFunc(args[1:], func(o operand) bool { return args[0].is("==", o) }))
	},
	"not": func(args []operand) operand {
		list := make([]byte, 0, 16)
		for _, arg := range args {
			list = append(list, '0'+byte(truth(arg.isFalse()).number))
		}
		return operand{kind: kindList, text: string(list)}
	},
}

// comparison compares the first argument with each of the others.
func comparison(operator string) func([]operand) operand {
	return func(args []operand) operand {
		return truth(len(args) > 1 && !slices.ContainsFunc(args[1:], func(o operand) bool {
			return !args[0].is(operator, o)
		}))
	}
}
