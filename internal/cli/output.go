package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/texts"
)

// output is a command's -o flag.
type output struct {
	cmd  *cobra.Command
	json bool
}

func newOutput(cmd *cobra.Command) *output {
	o := &output{cmd: cmd}
	cmd.Flags().VarP(o, "output", "o", "table or json")
	completeValues(cmd, "output", "table", "json")
	return o
}

func (o *output) Type() string { return "format" }

func (o *output) String() string {
	if o.json {
		return "json"
	}
	return "table"
}

func (o *output) Set(format string) error {
	if format != "json" && format != "table" {
		return errors.New("must be table or json")
	}
	o.json = format == "json"
	return nil
}

// print writes value as the API would with -o json, and otherwise calls forPeople. No control
// character gets through but line breaks and tabs, so forPeople puts what it was given through cell.
func (o *output) print(value any, forPeople func(w io.Writer)) error {
	var text bytes.Buffer
	if !o.json {
		forPeople(&text)
	} else if err := api.Encode(&text, value, jsontext.WithIndent("  ")); err != nil {
		return err
	}
	_, err := text.WriteTo(texts.Escaping(o.cmd.OutOrStdout()))
	return err
}

// printTable lines up rows under a header whose columns are separated by tabs.
func printTable[T any](w io.Writer, header string, rows []T, cells func(T) []any) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, header)
	for _, row := range rows {
		var line []string
		for _, value := range cells(row) {
			line = append(line, cell(value))
		}
		fmt.Fprintln(table, strings.Join(line, "\t"))
	}
	_ = table.Flush() // w is print's buffer.
}

// cell formats a value for a table. Text that would control a terminal is quoted.
func cell(value any) string {
	var text string
	switch value := value.(type) {
	case []string:
		text = strings.Join(value, ",")
	case float64:
		text = strconv.FormatFloat(value, 'f', 3, 64)
	case time.Time:
		text = value.Format(time.RFC3339)
	case bool:
		text = map[bool]string{true: "yes", false: "no"}[value]
	case *float64:
		return optionalCell(value)
	case *bool:
		return optionalCell(value)
	default:
		text = fmt.Sprint(value)
	}
	switch {
	case text == "":
		return "-"
	case strings.ContainsFunc(text, texts.Controls):
		return strconv.Quote(text)
	}
	return text
}

func optionalCell[T any](value *T) string {
	if value == nil {
		return cell("")
	}
	return cell(*value)
}

// printCaveats ends an answer with what was left to Nova, and its warnings.
func printCaveats(w io.Writer, delegated []scheduler.Delegation, warnings []string) {
	for _, left := range delegated {
		fmt.Fprintf(w, "\nLeft to Nova: %s: %s\n", cell(left.Name), cell(left.Why))
	}
	for _, warning := range warnings {
		fmt.Fprintln(w, "\nWarning:", cell(warning))
	}
}

// printFacts lines up pairs of a label and a value, and leaves out those with no value.
func printFacts(w io.Writer, facts [][2]string) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, fact := range facts {
		if fact[1] != "" {
			fmt.Fprintf(table, "%s:\t%s\n", fact[0], cell(fact[1]))
		}
	}
	_ = table.Flush() // w is print's buffer.
}
