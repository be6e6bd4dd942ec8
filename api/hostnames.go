package api

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// hostNames is a list that may name every host of a large cloud. Its names are
// cut from one string, so whatever outlives the request must copy them.
type hostNames []string

func (h *hostNames) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return json.UnmarshalDecode(decoder, (*[]string)(h))
	}
	list, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	var plain bool
	if *h, plain = splitPlain(string(list)); !plain && json.Unmarshal(list, (*[]string)(h)) != nil {
		return wrongForm("must be a list of strings")
	}
	return nil
}

// splitPlain takes a valid JSON array, and succeeds if it has only strings without escapes.
func splitPlain(list string) (names []string, ok bool) {
	if strings.Contains(list, `\`) {
		return nil, false
	}
	names = make([]string, 0, strings.Count(list, `"`)/2)
	for at := 1; at < len(list)-1; at++ {
		switch list[at] {
		case '"':
			end := at + 1 + strings.IndexByte(list[at+1:], '"')
			names, at = append(names, list[at+1:end]), end
		case ',', ' ', '\t', '\r', '\n':
		default:
			return nil, false
		}
	}
	return names, true
}
