package api

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/berth/berth/internal/scheduler"
)

// PathID returns a path parameter that must be an id.
func PathID(r *http.Request, name string) (string, error) {
	id, err := url.PathUnescape(chi.URLParam(r, name))
	if err != nil {
		return "", Invalid(name, "is not properly escaped")
	}
	return id, scheduler.CheckID(name, id)
}

// Query parses a query that may hold each of the known parameters once.
func Query(r *http.Request, known ...string) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, Invalid("query", "%s", clip(err.Error()))
	}
	if err := firstByKey(query, func(name string, values []string) *Error {
		if !slices.Contains(known, name) {
			return Invalid(clip(name), "unknown parameter; known here: %s", strings.Join(known, ", "))
		}
		if len(values) > 1 {
			return Invalid(name, "given twice")
		}
		return checkName(name, values[0])
	}); err != nil {
		return nil, err
	}
	return query, nil
}

// Limit reads the size of a page. As in OpenStack, a larger one is cut down to most.
func Limit(query url.Values, most int) (int, error) {
	if query.Get("limit") == "" {
		return most, nil
	}
	limit, err := strconv.Atoi(query.Get("limit"))
	if errors.Is(err, strconv.ErrRange) {
		return 0, Invalid("limit", "the number is out of range")
	}
	if limit < 1 {
		return 0, Invalid("limit", "must be a whole number above 0")
	}
	return min(limit, most), nil
}

// pageQuery is [Query] and [Limit] together, for a listing. known must include "limit".
func pageQuery(r *http.Request, most int, known ...string) (query url.Values, limit int, err error) {
	if query, err = Query(r, known...); err == nil {
		limit, err = Limit(query, most)
	}
	return query, limit, err
}

// Switch reads a parameter that is true or false, and false if absent.
func Switch(query url.Values, name string) (bool, error) {
	if value := query.Get(name); query.Has(name) && value != "true" && value != "false" {
		return false, Invalid(name, "must be true or false")
	}
	return query.Get(name) == "true", nil
}
