// Package docs checks the Markdown files.
package docs

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

type page struct{ links, anchors []string }

func parse(source []byte) (p page) {
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			switch node := node.(type) {
			case *ast.Link:
				p.links = append(p.links, string(node.Destination))
			case *ast.Image:
				p.links = append(p.links, string(node.Destination))
			case *ast.Heading:
				p.addAnchor(string(node.Lines().Value(source)))
			}
		}
		return ast.WalkContinue, nil
	})
	return p
}

var notInAnchor = regexp.MustCompile(`\]\(.*?\)|[^\pL\pN _-]`)

// addAnchor names a heading as GitHub does.
func (p *page) addAnchor(heading string) {
	base := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := base
	for n := 1; slices.Contains(p.anchors, anchor); n++ {
		anchor = fmt.Sprint(base, "-", n)
	}
	p.anchors = append(p.anchors, anchor)
}

func readPages(t *testing.T, tree fs.FS) map[string]page {
	pages := map[string]page{}
	require.NoError(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if slices.Contains([]string{".git", "bin", "dist"}, name) && entry.IsDir() {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".md" {
			return err
		}
		source, err := fs.ReadFile(tree, name)
		pages[name] = parse(source)
		return err
	}))
	return pages
}

func brokenLinks(t *testing.T, tree fs.FS) (broken []string) {
	pages := readPages(t, tree)
	require.Contains(t, pages, "README.md")
	for name, p := range pages {
		for _, link := range p.links {
			to, err := url.Parse(link)
			require.NoError(t, err, name)
			if to.IsAbs() {
				continue
			}
			file := name
			if to.Path != "" {
				file = path.Join(path.Dir(name), to.Path)
			}
			if _, err := fs.Stat(tree, file); err != nil || to.Fragment != "" && !slices.Contains(pages[file].anchors, to.Fragment) {
				broken = append(broken, name+": "+link)
			}
		}
	}
	return broken
}

func TestRelativeLinksResolve(t *testing.T) {
	assert.Empty(t, brokenLinks(t, os.DirFS("../..")))
}

func TestReadmeLinksToEveryPage(t *testing.T) {
	pages := readPages(t, os.DirFS("../.."))
	for name := range pages {
		if path.Dir(name) == "docs" {
			assert.Contains(t, pages["README.md"].links, name)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	tree := fstest.MapFS{
		"README.md": {Data: []byte("# Top\n[a](docs/a.md#the-v1-api-1) [b](#top) [c](docs/a.md#top) ![d](d.png) `[e](e)` [f](https://example.org)")},
		"docs/a.md": {Data: []byte("# The `/v1` API\n# The `/v1` API\n```\n# Top\n```\n[g](../README.md) [h](README.md)")},
	}
	assert.ElementsMatch(t, []string{"README.md: docs/a.md#top", "README.md: d.png", "docs/a.md: README.md"}, brokenLinks(t, tree))
}
