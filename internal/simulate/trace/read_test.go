package trace

import (
	"bytes"
	"compress/gzip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/berth/berth/hoststate"
)

const clean = `arrival_s,batch,vcpus,ram_mib,life_min_s,life_max_s,disk_gb,volume_gb,volume_type,volume_id,locality
0,0,8,14336,0,0,,,,,
0,1,1,768,3601,7200,20,50,ssd,,strict-local
300,2,2,3584,900,,,,,vol-1,
`

var cleanRequests = []Request{
	{Lifetime: 300, Size: Size{8, 14336, 0}},
	{Batch: 1, Lifetime: 5401, Size: Size{1, 768, 20}, Volume: &Volume{SizeGB: 50, Type: "ssd", Locality: hoststate.StrictLocal}},
	{Arrival: 300, Batch: 2, Lifetime: Forever, Size: Size{2, 3584, 0}, Volume: &Volume{ID: "vol-1"}},
}

func mustRead(t *testing.T, text string) *Trace {
	t.Helper()
	trace, err := Read("t.csv", strings.NewReader(text))
	require.NoError(t, err)
	return trace
}

func zipped(t testing.TB, text string) string {
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return data.String()
}

func savedForms(t testing.TB) map[string]string {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(",", "\t"))
	require.NoError(t, err)
	rows := strings.SplitAfter(clean, "\n")
	return map[string]string{
		"clean":                 clean,
		"gzip":                  zipped(t, "\ufeff"+clean),
		"BOM and CRLF":          "\ufeff" + replace("\n", "\r\n"),
		"CR":                    replace("\n", "\r"),
		"UTF-16 and tabs":       wide,
		"semicolons":            "sep=;\n" + replace(",", ";", "14336", "14 336,00"),
		"title":                 "Requests, \"May,,,\n\n" + clean,
		"empty rows":            replace("\n", "\n,,,\n\n"),
		"spaces":                replace(",", " , "),
		"empty columns":         "," + replace("\n", ",,\n,"),
		"header for people":     replace("ram_mib", "RAM (MiB)", "vcpus", `"vCPUs"`, "strict-local", "Strict-Local"),
		"formatted numbers":     replace("14336", `"14,336"`, "768", "768.0", "7200", `"7,200.00"`),
		"exact exponents":       replace("14336", "1.43360E+04", "300,", "3e+02,"),
		"line break in a name":  replace("ram_mib", "\"RAM\n(MiB)\""),
		"line break in a title": "\"Requests\nof May\",,\n" + clean,
		"mixed line ends":       rows[0] + strings.ReplaceAll(rows[1], "\n", "\r") + strings.ReplaceAll(rows[2], "\n", "\r\r\n") + rows[3],
		"sorted otherwise":      rows[0] + rows[3] + rows[1] + rows[2],
	}
}

func TestEverySavedFormGivesTheSameRequests(t *testing.T) {
	for name, text := range savedForms(t) {
		t.Run(name, func(t *testing.T) {
			trace := mustRead(t, text)
			for i := range trace.Requests {
				trace.Requests[i].Line = 0
			}
			assert.Equal(t, cleanRequests, trace.Requests)
			assert.Empty(t, trace.Warnings)
		})
	}
}

func TestThreeColumnsAreEnough(t *testing.T) {
	trace := mustRead(t, "title\nvcpus,tenant,ram_mib,arrival_s\n1,a,512,7\n2,b,512,7\n3,b,512,7\n")
	assert.Equal(t, []string{`t.csv: the column "tenant" is ignored`}, trace.Warnings)
	trace.KeepEvery(2, 0)
	assert.Equal(t, []Request{
		{Line: 3, Arrival: 7, Lifetime: Forever, Size: Size{1, 512, 0}},
		{Line: 5, Arrival: 7, Lifetime: Forever, Batch: 2, Size: Size{3, 512, 0}},
	}, trace.Requests)
}

func TestAnOffsetPicksOtherBatches(t *testing.T) {
	trace := mustRead(t, "batch,vcpus,ram_mib,arrival_s\n0,1,512,7\n1,2,512,7\n1,3,512,7\n2,4,512,7\n4,5,512,7\n")
	trace.KeepEvery(3, 1)
	var vcpus []int64
	for _, request := range trace.Requests {
		vcpus = append(vcpus, request.VCPUs)
	}
	assert.Equal(t, []int64{2, 3, 5}, vcpus)
}

func TestAQuotedCellMayHoldLineBreaks(t *testing.T) {
	const text = "arrival_s,note,vcpus,ram_mib\n0,\"one\n\n7,\"\"two\"\",3,4\",1,512\n5,,2,512\n"
	for _, end := range []string{"\n", "\r\n", "\r"} {
		assert.Equal(t, []Request{
			{Line: 2, Lifetime: Forever, Size: Size{1, 512, 0}},
			{Line: 5, Arrival: 5, Lifetime: Forever, Batch: 1, Size: Size{2, 512, 0}},
		}, mustRead(t, strings.ReplaceAll(text, "\n", end)).Requests, "%q", end)
	}
}

func TestEachKindOfLineEndCountsOnceAnywhereInAFile(t *testing.T) {
	for _, above := range []int{1, maxRowBytes / 8} {
		text := "arrival_s,vcpus,ram_mib\r\n" + strings.Repeat("0,1,512\r\n", above) + "1,1,512\r2,1,512\n3,1,512\r"
		requests := mustRead(t, text).Requests
		require.Len(t, requests, above+3)
		assert.Equal(t, above+4, requests[above+2].Line)
	}
}

func TestTheLimitIsForEachRow(t *testing.T) {
	row := "0,1,512," + strings.Repeat("x", maxRowBytes-len("0,1,512,\n")) + "\n"
	assert.Len(t, mustRead(t, "arrival_s,vcpus,ram_mib,note\n"+strings.Repeat(row, 3)).Requests, 3)
}

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	const short = "arrival_s,vcpus,ram_mib\n"
	header, _, _ := strings.Cut(clean, "\n")
	cut := zipped(t, clean)
	for _, c := range [][2]string{
		{"", "t.csv: no header"},
		{"0,1,512\n", "t.csv: no header"},
		{"PK\x03\x04", "t.csv: this is a workbook"},
		{cut[:len(cut)-12], "t.csv: the compressed file is cut short"},
		{short, "t.csv: there is no request"},
		{"\narrival_s,vcpus,ram\n", "t.csv:2: the header lacks the column ram_mib"},
		{"arrival_s,vcpus,ram_mib,life_min_s\n", "t.csv:1: the header lacks the column life_max_s"},
		{"arrival_s,vcpus,VCPUs\n", "t.csv:1: the header has vcpus twice"},
		{"title\r\n" + short + "\r\n0,1\r\n", "t.csv:4: the row has 2 of the header's 3 cells"},
		{short + "0,1,\n", "t.csv:2: ram_mib: is empty"},
		{header + "\n0,0,1,512,600", "t.csv:2: the row has 5 of the header's 11 cells"},
		{short + "0,1,\"512\n" + strings.Repeat("0,1,512\n", maxRowBytes),
			"t.csv:2: the row is longer than the limit of 256 KiB; is a quote"},
		{short + "0,0,512", "t.csv:2: vcpus: must be from 1 to 2147483647, not 0"},
		{short + "-1,1,512", "t.csv:2: arrival_s: must be from 0 to"},
		{short + "0,1,99999999999999999999", "t.csv:2: ram_mib: must be from 1 to"},
		{short + "0,1.5,512", `t.csv:2: vcpus: "1.5" is not a whole number`},
		{short + "0,1,1.15E+05", `t.csv:2: ram_mib: "1.15E+05" may have been rounded`},
		{short + "0,1,5.125e2", `t.csv:2: ram_mib: "5.125e2" is not a whole number`},
		{short + "3.000,1,512", `t.csv:2: arrival_s: "3.000" may be thousands or a fraction`},
		{"arrival_s;vcpus;ram_mib\n1,200;1;512", `t.csv:2: arrival_s: "1,200" may be thousands or a fraction`},
		{short + "0,1,14,336", "t.csv:2: the row has a value beyond the header's 3 columns"},
		{short + "0,1,\"512\n0,1,512", "t.csv:2: a quote is not closed"},
		{short + `0,1,5"1"2`, `t.csv:2: bare " in`},
		{short + "0,1," + strings.Repeat(" ", 2*maxRowBytes), "t.csv:2: the row is longer than the limit"},
		{header + "\n0,0,1,512,600,300,,,,,", "t.csv:2: life_max_s: 300 is less than life_min_s, 600"},
		{header + "\n0,0,1,512,,,,10,,,near", "t.csv:2: locality: must be strict-local"},
		{header + "\n0,0,1,512,,,,10,,v,", "t.csv:2: volume_id: names a volume that exists"},
		{header + "\n0,0,1,512,,,,,ssd,,", "t.csv:2: volume_type: needs a size"},
	} {
		_, err := Read("t.csv", strings.NewReader(c[0]))
		assert.ErrorContains(t, err, c[1])
	}
}

func TestGeneratedTrace(t *testing.T) {
	generate := func(spec Spec) string {
		var text strings.Builder
		require.NoError(t, Generate(&text, spec))
		return text.String()
	}
	hasVolume := func(r Request) bool { return r.Volume != nil }
	spec := Spec{Seed: 1, Requests: 500, VolumePercent: 30}
	trace := mustRead(t, generate(spec))
	assert.Len(t, trace.Requests, 500)
	assert.True(t, slices.ContainsFunc(trace.Requests, hasVolume))
	assert.Equal(t, generate(spec), generate(spec))
	assert.NotEqual(t, generate(spec), generate(Spec{Seed: 2, Requests: 500, VolumePercent: 30}))
	assert.False(t, slices.ContainsFunc(mustRead(t, generate(Spec{Requests: 500})).Requests, hasVolume))
}

func FuzzRead(f *testing.F) {
	for _, text := range savedForms(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		trace, err := Read("t.csv", strings.NewReader(text))
		if err != nil {
			require.Regexp(t, `^t\.csv(:\d+)?: `, err.Error())
			return
		}
		require.NotEmpty(t, trace.Requests)
		var now int64
		for _, r := range trace.Requests {
			require.True(t, r.Arrival >= now && r.VCPUs > 0 && r.MemoryMB > 0 && r.DiskGB >= 0 && r.Batch >= 0, "%+v", r)
			require.True(t, r.Lifetime == Forever || r.Lifetime >= minLifetime && r.Lifetime <= maxSeconds, "%+v", r)
			now = r.Arrival
		}
	})
}
