// Package texts reads, shortens and escapes the small pieces of text that every input has.
package texts

import (
	"errors"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// Bool reads a boolean in any of the spellings that OpenStack takes.
func Bool(word string) (bool, error) {
	switch strings.ToLower(word) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("must be true or false")
}

// Number reads a finite number.
func Number(word string) (float64, error) {
	f, err := strconv.ParseFloat(word, 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, errors.New("must be a number")
	}
	return f, nil
}

// List cuts at commas, trims the items and drops empty ones. It never returns nil.
func List(list string) []string {
	items := []string{}
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Set sorts names in place, and drops repeats.
func Set(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// Clip returns at most that many bytes of a text. A text that was cut ends in an ellipsis, if one fits.
func Clip(whole string, most int) string {
	const ellipsis = "…"
	switch {
	case len(whole) <= most:
		return whole
	case most < len(ellipsis):
		return strings.ToValidUTF8(whole[:most], "")
	}
	return strings.ToValidUTF8(whole[:most-len(ellipsis)], "") + ellipsis
}

// Series words a list as "a, b and c", with that conjunction or another.
func Series[T ~string](items []T, conjunction string) string {
	var text strings.Builder
	for i, item := range items {
		if i > 0 && i == len(items)-1 {
			text.WriteString(" " + conjunction + " ")
		} else if i > 0 {
			text.WriteString(", ")
		}
		text.WriteString(string(item))
	}
	return text.String()
}

// IsUUID reports whether id is a UUID in its usual form, with hyphens.
func IsUUID(id string) bool { return len(id) == 36 && uuid.Validate(id) == nil }

// IsHTTPURL reports whether address is an http or https URL with a host.
func IsHTTPURL(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}
