package synthetic

import (
	"bufio"
	"bytes"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/hoststate/inventory"
)

// WriteYAML is inventory.Write in block-style YAML, for what Generate returns.
// It streams, where the YAML library would need gigabytes for a large cloud.
func WriteYAML(w io.Writer, contents *inventory.Contents) error {
	var text bytes.Buffer
	if err := inventory.Write(&text, contents); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	if err := writeValue(out, jsontext.NewDecoder(&text), "", ""); err != nil {
		return err
	}
	out.WriteByte('\n') //nolint:errcheck // Flush reports it.
	return out.Flush()
}

// writeValue starts a collection's first entry with lead, and the others on new lines at indent.
//
//nolint:errcheck // The writer keeps its first error for Flush.
func writeValue(out *bufio.Writer, in *jsontext.Decoder, lead, indent string) error {
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	kind := token.Kind()
	if kind != '{' && kind != '[' {
		out.WriteString(" " + token.String()) // Nothing that Generate makes needs quotes.
		return nil
	}
	if in.PeekKind() == ']' {
		out.WriteString(" []")
	}
	inner := indent + "  "
	for ; in.PeekKind() != '}' && in.PeekKind() != ']'; lead = "\n" + indent {
		label, innerLead := "-", " "
		if kind == '{' {
			if token, err = in.ReadToken(); err != nil {
				return err
			}
			label, innerLead = token.String()+":", "\n"+inner
		}
		out.WriteString(lead + label)
		if err := writeValue(out, in, innerLead, inner); err != nil {
			return err
		}
	}
	_, err = in.ReadToken()
	return err
}
