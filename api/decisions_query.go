package api

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/report/decisions"
)

// decisionsQuery reads those of a search's parameters that a route knows.
func decisionsQuery(r *http.Request, defaults url.Values, known ...string) (q decisions.Query, limit int, err error) {
	values, err := Query(r, known...)
	if err != nil {
		return q, 0, err
	}
	get := func(name string) string { return cmp.Or(values.Get(name), defaults.Get(name)) }
	q = decisions.Query{
		Text: strings.TrimSpace(get("q")), ServerID: get("server_id"), Name: get("name"), RequestID: get("request_id"),
		ProjectID: get("project_id"), Host: get("host"), Outcome: get("outcome"), Cause: get("cause"),
	}
	var ok bool
	if q.Before, ok = parseSequence(get("marker")); !ok {
		return q, 0, Invalid("marker", "must be the next_marker of a page")
	}
	if q.Sequence, ok = parseSequence(get("sequence")); !ok {
		return q, 0, Invalid("sequence", "must be a decision's number")
	}
	const notATime = "must be a time such as 2026-03-01T22:00:00Z, or how long ago, such as 90m, 12h or 7d"
	if q.Since, ok = parseTime(get("since")); !ok {
		return q, 0, Invalid("since", notATime)
	}
	if q.Until, ok = parseTime(get("until")); !ok {
		return q, 0, Invalid("until", notATime)
	}
	if !q.Until.IsZero() && q.Until.Before(q.Since) {
		return q, 0, Invalid("until", "must not be before since, which is %s", q.Since.Format(time.RFC3339))
	}
	if values.Has("dry_run") {
		q.DryRun = new(bool)
		if *q.DryRun, err = Switch(values, "dry_run"); err != nil {
			return q, 0, err
		}
	}
	limit, err = Limit(values, maxDecisionsPage)
	return q, limit, err
}

// parseSequence reads a decision's number, or nothing as 0.
func parseSequence(text string) (number uint64, ok bool) {
	number, err := strconv.ParseUint(text, 10, 64)
	return number, text == "" || err == nil && number > 0
}

// parseTime reads a time of RFC 3339, or how long ago, or nothing as the zero time.
func parseTime(text string) (at time.Time, ok bool) {
	if at, err := time.Parse(time.RFC3339, text); err == nil || text == "" {
		return at, true
	}
	if days, inDays := strings.CutSuffix(text, "d"); inDays {
		n, err := strconv.ParseUint(days, 10, 16)
		return time.Now().AddDate(0, 0, -int(n)), err == nil
	}
	ago, err := time.ParseDuration(text)
	return time.Now().Add(-ago), err == nil && ago >= 0
}
