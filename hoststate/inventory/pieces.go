package inventory

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"
)

// The YAML library cannot stream: it builds a tree of a whole document, 12 times a typical
// file's size (BenchmarkWholeYAMLTree). So a large file is fed to it as several documents,
// cut between the entries of its top-level lists, and it keeps the anchors from one to the next.
// A cut that falls inside quotes or brackets makes a syntax error, never another meaning.
const (
	pieceBytes     = 256 << 10
	maxPieceBytes  = 16 << 20
	maxPieceValues = 2_500_000
	// addedLines is what a cut inserts: "---" and the list's key.
	addedLines = 2
)

var listKey = regexp.MustCompile(`^(\w+|"\w+"):(\s+#.*)?\s*$`)

type cut struct {
	offset int
	key    []byte
	// line is that of the inserted "---", as the parser counts.
	line int
}

type cuts []cut

// findCuts cuts about every size bytes, for as long as the layout is plain.
func findCuts(data []byte, size int) cuts {
	if len(data) <= size || hasRareLineBreaks(data) {
		return nil
	}
	var found cuts
	var key, dash []byte // of the list at hand; dash has its indentation
	var inMap bool
	offset, last, number := 0, 0, 0
	for line := range bytes.Lines(data) {
		number++
		text := bytes.TrimLeft(line, " ")
		isEntry := len(text) > 1 && text[0] == '-' && strings.IndexByte(" \r\n", text[1]) >= 0
		switch indent := len(line) - len(text); {
		case len(bytes.TrimSpace(text)) == 0 || text[0] == '#':
		case !inMap && (indent > 0 || text[0] == '-') && bytes.ContainsRune(text, '&'):
			return nil // An anchor above the first key names the whole map.
		case isEntry && key != nil && dash == nil:
			dash = line[:indent+1]
		case isEntry && key != nil && indent+1 == len(dash) && offset-last >= size:
			found, last = append(found, cut{offset, key, number + addedLines*len(found)}), offset
		case indent == 0 && strings.IndexByte("<?!&*{[", text[0]) >= 0:
			return found // Merges and the like concern the whole map.
		case indent == 0 && !isEntry:
			inMap = inMap || text[0] != '-' && text[0] != '%'
			if key, dash = nil, nil; listKey.Match(line) {
				key = line[:bytes.IndexByte(line, ':')+1]
			}
		case dash == nil || indent+1 < len(dash) || indent+1 == len(dash) && !isEntry:
			key = nil
		}
		offset += len(line)
	}
	return found
}

// hasRareLineBreaks reports lines that the parser sees and bytes.Lines does not.
func hasRareLineBreaks(data []byte) bool {
	has := func(s string) bool { return bytes.Contains(data, []byte(s)) }
	return bytes.Count(data, []byte("\r")) != bytes.Count(data, []byte("\r\n")) || has("\u0085") || has("\u2028") ||
		has("\u2029")
}

// fit reports whether each piece is small enough for the parser.
func (cs cuts) fit(data []byte) bool {
	start := 0
	for _, c := range append(slices.Clip(cs), cut{offset: len(data)}) {
		piece := data[start:c.offset]
		count := func(mark string) int { return bytes.Count(piece, []byte(mark)) }
		values := max(count("\n"), count("\r")) + count(",") + count("[") + count("{") + count("- ") + count("? ")
		if len(piece) > maxPieceBytes || values > maxPieceValues {
			return false
		}
		start = c.offset
	}
	return true
}

// reader yields the file with the cuts made.
func (cs cuts) reader(data []byte) io.Reader {
	var parts []io.Reader
	start := 0
	for _, c := range cs {
		parts = append(parts, bytes.NewReader(data[start:c.offset]), strings.NewReader("---\n"+string(c.key)+"\n"))
		start = c.offset
	}
	return io.MultiReader(append(parts, bytes.NewReader(data[start:]))...)
}

// upTo counts the cuts at or before one of the parser's lines.
func (cs cuts) upTo(line int) int {
	return sort.Search(len(cs), func(i int) bool { return cs[i].line > line })
}

func (cs cuts) startsPiece(line int) bool { return cs.upTo(line) != cs.upTo(line-1) }

// fileLine turns one of the parser's line numbers into the file's.
func (cs cuts) fileLine(line int) int {
	n := cs.upTo(line)
	if n > 0 {
		line = max(line, cs[n-1].line+addedLines)
	}
	return line - addedLines*n
}
