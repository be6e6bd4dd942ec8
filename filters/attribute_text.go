package filters

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// style is a way of printing decoded JSON. Nova matches extra specs against
// the printed form of a value, so "<in> 'avx'" finds avx and not avx2.
type style struct{ quote, yes, no, null string }

var (
	pythonStyle = style{"'", "True", "False", "None"}
	jsonStyle   = style{`"`, "true", "false", "null"}
)

func (s style) format(value any) string {
	var items []string
	switch value := value.(type) {
	case nil:
		return s.null
	case bool:
		if value {
			return s.yes
		}
		return s.no
	case string:
		return s.quote + value + s.quote
	case float64:
		return formatNumber(value)
	case []any:
		for _, item := range value {
			items = append(items, s.format(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			items = append(items, s.format(key)+": "+s.format(value[key]))
		}
		return "{" + strings.Join(items, ", ") + "}"
	}
	return fmt.Sprint(value)
}

func formatNumber(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
