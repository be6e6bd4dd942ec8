package inventory

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// requireCutsChangeNothing cuts wherever it can. That may refuse a file, but not misread it.
func requireCutsChangeNothing(t require.TestingT, text string) {
	pieces, err := fromYAML("a.yaml", []byte(text), 1)
	whole, wholeErr := fromYAML("a.yaml", []byte(text), len(text))
	if err != nil {
		if wholeErr == nil {
			require.ErrorContains(t, err, "not valid YAML", "only a cut inside quotes or brackets may refuse a good file")
			require.Regexp(t, `["'\[{]`, text)
		}
		return
	}
	require.NoError(t, wholeErr)
	require.Equal(t, string(whole.json), string(pieces.json))
}

func TestPiecesKeepValuesAnchorsAndLines(t *testing.T) {
	full := fullText(t)
	for _, text := range []string{
		full, strings.ReplaceAll(full, "\n", "\r\n"), strings.ReplaceAll(full, "\n  ", "\n"), "---\n" + full + "...\n",
		readFile(t, "../../etc/demo-cloud.yaml"),
	} {
		require.GreaterOrEqual(t, len(findCuts([]byte(text), 1)), 3)
		pieces, err := fromYAML("a.yaml", []byte(text), 1)
		require.NoError(t, err)
		whole, err := fromYAML("a.yaml", []byte(text), len(text))
		require.NoError(t, err)
		assert.Equal(t, whole, pieces)
	}
}

func TestErrorsAfterACutGiveTheFilesLine(t *testing.T) {
	for ending, want := range map[string]string{"- @\n": "a.yaml:5: not valid YAML", "---\nb: 1\n": "a.yaml:5: a second YAML document"} {
		_, err := fromYAML("a.yaml", []byte("a:\n- 1\n- 2\n- 3\n"+ending), 1)
		assert.ErrorContains(t, err, want)
	}
}

func TestCutsNeverChangeTheMeaning(t *testing.T) {
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{
		"a:", "b: # c", "c: |", "d: 1", "- 1", "- 2", "-", "  - 3", "  - 4", "- k:", "  k: v", "- |", "- &x 5", "- *x",
		"- 'open", "- shut'", "- [", "]", "<<: {e: [6]}", "# c", "", "---", "- 7\rf:",
	}), 0, 6)
	rapid.Check(t, func(t *rapid.T) {
		requireCutsChangeNothing(t, "z:\n- 0\n- 0\n"+strings.Join(lines.Draw(t, "lines"), "\n")+"\n- 8\n- 9\n")
	})
}

func FuzzPieces(f *testing.F) {
	f.Add("a:\n- 1\n- &x 2\nb:\n  - k: |\n      - t\n  - *x\n<<: {c: [3]}\n")
	f.Add(" &x\na:\n  -\n  - *x")
	f.Add("--- &x\na:\n-\n- *x")
	f.Fuzz(func(t *testing.T, text string) { requireCutsChangeNothing(t, text) })
}
