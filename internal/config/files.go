package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berth/berth/internal/config/oslo"
	"github.com/berth/berth/internal/support/texts"
)

const (
	maxFileBytes = 4 << 20
	maxFiles     = 256
)

// document is one configuration file.
type document struct {
	path    string
	rank    int
	text    string
	isConf  bool
	entries []confEntry // of a file in oslo.config's syntax

	mergeSteps int
}

func (d *document) at(line int) origin {
	return origin{place: fmt.Sprintf("%s:%d", d.path, line), rank: d.rank}
}

func readDocuments(paths []string) ([]*document, error) {
	var files []string
	for _, path := range paths {
		found, err := filesAt(path)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	if len(files) > maxFiles {
		return nil, fmt.Errorf("%d configuration files; the limit is %d", len(files), maxFiles)
	}
	docs := make([]*document, len(files))
	for i, path := range files {
		docs[i] = &document{path: path, rank: i + 1}
		if err := docs[i].read(); err != nil {
			return nil, err
		}
	}
	return docs, nil
}

// filesAt returns the path itself, or a directory's *.conf files sorted by name.
func filesAt(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return []string{path}, nil //nolint:nilerr // Opening the file reports it.
	}
	entries, err := os.ReadDir(path)
	var files []string
	for _, e := range entries {
		if name := e.Name(); !e.IsDir() && strings.HasSuffix(name, ".conf") && !strings.HasPrefix(name, ".") {
			files = append(files, filepath.Join(path, name))
		}
	}
	return files, err
}

func (d *document) read() error {
	file, err := os.Open(d.path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := texts.ReadAll(d.path, transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes)
	if err != nil {
		return err
	}
	d.text = string(data)
	if before, _, found := strings.Cut(d.text, "\x00"); found {
		return fmt.Errorf("%s: not UTF-8 text; save the file as UTF-8", d.at(1+strings.Count(before, "\n")).place)
	}
	if d.isConf = isConf(d.path, d.text); !d.isConf {
		return nil
	}
	entries, err := oslo.Parse(d.text)
	if syntax, ok := errors.AsType[*oslo.SyntaxError](err); ok {
		return fmt.Errorf("%s: %s", d.at(syntax.Line).place, syntax.Cause)
	}
	for _, e := range entries {
		d.entries = append(d.entries, confEntry{e, d, d.at(e.Line)})
	}
	return err
}

var sectionHeader = regexp.MustCompile(`(?m)(^|\r)\[[\w.:-]+\][ \t]*(\r|$)`)

// isConf goes by the extension, and for a name such as nova.conf.sample by the content.
func isConf(path, text string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".conf" || extension == ".ini" || !isYAML(path) && sectionHeader.MatchString(text)
}

func isYAML(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

func (l *layers) addDocuments(docs []*document) error {
	conf := newConfReader(l, docs)
	for _, d := range docs {
		if strings.TrimSpace(d.text) == "" {
			l.warn(origin{place: d.path}, "the file is empty")
		}
		add := l.addYAML
		if d.isConf {
			add = conf.add
		}
		if err := add(d); err != nil {
			return err
		}
	}
	return conf.addLegacy()
}
