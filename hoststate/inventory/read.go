package inventory

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Load reads an inventory file. An error gives the file, the line, the key and the cause.
func Load(path string) (*Inventory, error) {
	f, err := os.Open(path) //nolint:gosec // The operator names the file.
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var data bytes.Buffer
	if info, err := f.Stat(); err == nil {
		if info.Size() > maxFileBytes {
			return nil, tooLarge(path)
		}
		data.Grow(int(info.Size()) + bytes.MinRead)
	}
	if _, err := data.ReadFrom(io.LimitReader(f, maxFileBytes+1)); err != nil {
		return nil, err
	}
	return Parse(path, data.Bytes())
}

func tooLarge(name string) error {
	return fmt.Errorf("%s: larger than the limit of %d MiB", name, maxFileBytes>>20)
}

// Parse is Load for a file that is in memory. Errors call it by name.
func Parse(name string, data []byte) (*Inventory, error) {
	if len(data) > maxFileBytes {
		return nil, tooLarge(name)
	}
	doc, err := newDocument(name, data)
	if err != nil {
		return nil, err
	}
	inv, err := build(doc.json)
	if err != nil {
		return nil, doc.explain(err)
	}
	return inv, nil
}

// document is a file as JSON, which is what YAML is turned into.
type document struct {
	name string
	json []byte
	// lines is nil for a file that was JSON already.
	lines []lineMark
}

func newDocument(name string, data []byte) (*document, error) {
	if len(data) > 0 && data[0] >= 0xef { // Only then can there be a byte order mark.
		var err error
		if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	text := bytes.TrimSpace(data)
	switch {
	case len(text) == 0:
		return nil, fmt.Errorf("%s: %w", name, errEmpty)
	case strings.EqualFold(filepath.Ext(name), ".json"), text[0] == '{' && jsontext.Value(data).IsValid():
		if err := new(tally).add(data); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return &document{name: name, json: data}, nil
	}
	return fromYAML(name, data, pieceBytes)
}

var errEmpty = errors.New("the file is empty; an inventory needs a list of hosts")
