package fleetgen

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/v1"
	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/hoststate/inventory"
)

// WriteYAML is inventory.Write in block-style YAML. It encodes one entry at a time,
// since the YAML library would need gigabytes for a whole large cloud.
func WriteYAML(w io.Writer, contents *inventory.Contents) error {
	var text bytes.Buffer
	var lists map[string][]any
	if err := errors.Join(inventory.Write(&text, contents), json.Unmarshal(text.Bytes(), &lists)); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		if fmt.Fprint(out, key, ":"); len(lists[key]) == 0 {
			fmt.Fprint(out, " []")
		}
		fmt.Fprintln(out)
		for _, entry := range lists[key] {
			block, err := yaml.Marshal([]any{entry})
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "%s", block)
		}
	}
	return out.Flush()
}
