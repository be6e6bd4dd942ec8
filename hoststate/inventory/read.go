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

	"github.com/berth/berth/internal/support/texts"
)

// Load reads an inventory file. An error gives the file, the line, the key and the cause.
func Load(path string) (*Inventory, error) {
	f, err := os.Open(path) //nolint:gosec // The operator names the file.
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return read(path, f, info.Size())
}

// Parse is Load for a file that is in memory. Errors call it by name.
func Parse(name string, data []byte) (*Inventory, error) {
	return read(name, bytes.NewReader(data), int64(len(data)))
}

// read takes the file's size, which is 0 for a pipe, so that a large file is in memory only once.
func read(name string, from io.Reader, size int64) (*Inventory, error) {
	if size > maxFileBytes {
		return nil, texts.TooLarge(name, maxFileBytes)
	}
	text := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	decoded := transform.NewReader(from, unicode.BOMOverride(transform.Nop))
	if _, err := text.ReadFrom(io.LimitReader(decoded, maxFileBytes+1)); err != nil {
		return nil, err
	}
	if text.Len() > maxFileBytes {
		return nil, texts.TooLarge(name, maxFileBytes)
	}
	doc, err := newDocument(name, text.Bytes())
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
	text := bytes.TrimSpace(data)
	switch {
	case len(text) == 0:
		return nil, fmt.Errorf("%s: %w", name, errEmpty)
	case strings.EqualFold(filepath.Ext(name), ".json"),
		text[0] == '{' && (len(data) > maxFlowYAMLBytes || jsontext.Value(data).IsValid()):
		if err := checkJSONSize(data); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return &document{name: name, json: data}, nil
	}
	return fromYAML(name, data)
}

var errEmpty = errors.New("the file is empty; an inventory needs a list of hosts")
