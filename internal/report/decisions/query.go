package decisions

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// readTimeout is how long a reader waits for the store, before it makes do with what is in memory.
	readTimeout = 3 * time.Second
	// minDigits is the length from which a number is also tried as the start of an id.
	minDigits = 4
)

// Query selects records. A field that is not set selects all.
type Query struct {
	// ID is a request's or a server's.
	ID, RequestID, ServerID string
	// Name is a server's or a pod's.
	Name string
	// Text is a decision's number, a host that was chosen, a project, or the start of an id or a name.
	Text string
	// NamedIDs are the servers that Nova knows by Name or Text, as most of its calls carry no name.
	NamedIDs []string

	Outcome, Cause, ProjectID string
	// Host is one that was chosen.
	Host   string
	DryRun *bool
	// Since is inclusive, and Until is not.
	Since, Until time.Time
	// Sequence is one decision's number. Before selects those below a number.
	Sequence, Before uint64

	refusals, shadow bool
}

// number is what Text says as a decision's number, or 0.
func (q *Query) number() uint64 {
	digits := strings.TrimPrefix(q.Text, "#")
	number, err := strconv.ParseUint(digits, 10, 64)
	if err != nil || digits[0] == '0' {
		return 0
	}
	return number
}

// mayBeIn is false only if no record of a segment is selected.
func (q *Query) mayBeIn(s *segment) bool {
	has := func(text string) bool { return strings.Contains(s.encoded, text) }
	hasNumber := func(number uint64) bool { return s.first <= number && number <= s.first+s.span }
	hasName := func(name string) bool {
		// The number of a multi-create's server is not stored with its name.
		if stem, numbered := strings.CutSuffix(strings.TrimRight(name, "0123456789"), "-"); numbered {
			name = stem
		}
		return has(name) || slices.ContainsFunc(q.NamedIDs, has)
	}
	return (q.Before == 0 || s.first < q.Before) && (q.Sequence == 0 || hasNumber(q.Sequence)) &&
		!s.newest.Before(q.Since) && (q.Until.IsZero() || s.oldest.Before(q.Until)) &&
		(s.refusals || !q.refusals && q.Cause == "") && (s.shadow || !q.shadow) &&
		(q.DryRun == nil || *q.DryRun == s.dryRuns || s.shadow) &&
		has(q.ID) && has(q.RequestID) && has(q.ServerID) && has(q.Outcome) && has(q.ProjectID) && has(q.Host) &&
		hasName(q.Name) && (hasNumber(q.number()) || hasName(q.Text))
}

// selects also sets r.Matched.
func (q *Query) selects(r *Record) bool {
	return (q.Before == 0 || r.Sequence < q.Before) && (q.Sequence == 0 || r.Sequence == q.Sequence) &&
		!r.At.Before(q.Since) && (q.Until.IsZero() || r.At.Before(q.Until)) &&
		(!q.refusals || r.Outcome != Placed) && (!q.shadow || r.Shadow != nil) &&
		(q.DryRun == nil || r.Request.DryRun == *q.DryRun) &&
		isOrUnset(q.Outcome, r.Outcome) && isOrUnset(q.Cause, r.Cause) &&
		isOrUnset(q.ProjectID, r.Request.ProjectID) && isOrUnset(q.RequestID, r.RequestID) &&
		(q.Host == "" || r.match(func(s Server) bool { return s.Host == q.Host })) &&
		(q.Text == "" || q.findsText(r)) &&
		(q.Name == "" || q.findsName(r, q.Name)) &&
		(q.ID == "" || r.hasServer(q.ID) || r.RequestID == q.ID) &&
		(q.ServerID == "" || r.hasServer(q.ServerID))
}

func isOrUnset(wanted, value string) bool { return wanted == "" || wanted == value }

func (r *Record) match(is func(Server) bool) bool {
	servers := r.Each()
	at := slices.IndexFunc(servers, is)
	if at >= 0 {
		r.Matched = servers[at].ID
	}
	return at >= 0
}

func (r *Record) hasServer(id string) bool {
	return r.match(func(s Server) bool { return s.ID == id || s.provisional == id })
}

// findsName takes a pod's name with or without its namespace, and a multi-create's with or without a number.
func (q *Query) findsName(r *Record, name string) bool {
	asked := &r.Request
	number, numbered := strings.CutPrefix(name, asked.Name+"-")
	nth, _ := strconv.Atoi(number)
	_, pod, _ := strings.Cut(asked.Labels["pod"], "/")
	return r.match(func(s Server) bool { return s.Name == name || slices.Contains(q.NamedIDs, s.ID) }) ||
		asked.Name == name || pod == name ||
		numbered && asked.Instances > 1 && nth >= 1 && nth <= asked.Instances // They were refused, and have no ids.
}

// findsText prefers whole ids and names, so that "web-1" matches that server and not "web-10".
func (q *Query) findsText(r *Record) bool {
	number := q.number()
	if r.Sequence == number || r.hasServer(q.Text) || q.findsName(r, q.Text) || r.Request.ProjectID == q.Text ||
		r.match(func(s Server) bool { return s.Host == q.Text }) {
		return true
	}
	begins := func(text string) bool { return strings.HasPrefix(text, q.Text) }
	return (number == 0 || len(q.Text) >= minDigits) &&
		(r.match(func(s Server) bool { return begins(s.ID) || begins(s.provisional) || begins(s.Name) }) ||
			begins(r.Request.Name) || begins(r.RequestID) || begins(strings.TrimPrefix(r.RequestID, "req-")))
}

// View is a log at one moment.
type View struct {
	// Warnings say why decisions may be missing.
	Warnings []string

	real, dryRuns []*segment
	keep          int
	cutoff        time.Time
	reserved      uint64
}

// Read returns all that this replica has added, and all that others have stored.
func (l *Log) Read(ctx context.Context) *View {
	v := &View{keep: l.options.Keep, cutoff: l.cutoff()}
	// A commit that is given up halfway would hold up other replicas.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	defer cancel()
	l.mu.Lock()
	l.drainQueue()
	l.mu.Unlock()
	if err := l.Save(ctx); err != nil {
		v.Warnings = []string{
			"decisions of other replicas or earlier runs may be missing, as their store fails: " + err.Error(),
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	v.real, v.dryRuns, v.reserved = slices.Clone(l.real.segments), slices.Clone(l.dryRuns.segments), l.reserved
	// Those added since the save wait for the next reader, rather than show numbers that may change.
	for _, lane := range []*[]*segment{&v.real, &v.dryRuns} {
		*lane = slices.DeleteFunc(*lane, func(s *segment) bool { return v.Warnings == nil && s.first >= v.reserved })
	}
	return v
}

// scan yields the selected records of a lane, newest first.
func (v *View) scan(lane []*segment, q Query) iter.Seq[*Record] {
	if q.Since.Before(v.cutoff) {
		q.Since = v.cutoff
	}
	return func(yield func(*Record) bool) {
		room := v.keep
		for _, s := range slices.Backward(lane) {
			var records []*Record
			if room > 0 && q.mayBeIn(s) {
				records = s.records()
				records = records[max(len(records)-room, 0):]
			}
			room -= s.count
			for _, r := range slices.Backward(records) {
				if r.Unsaved = r.Sequence >= v.reserved; q.selects(r) && !yield(r) {
					return
				}
			}
		}
	}
}

// Find returns up to limit records, newest first.
func (v *View) Find(query Query, limit int) (found []*Record) {
	for _, lane := range [][]*segment{v.real, v.dryRuns} {
		taken := 0
		for r := range v.scan(lane, query) {
			found = append(found, r)
			if taken++; taken == limit {
				break
			}
		}
	}
	slices.SortFunc(found, func(a, b *Record) int { return cmp.Compare(b.Sequence, a.Sequence) })
	return found[:min(len(found), limit)]
}

// Page is Find, with the marker of the next page if there are older records.
func (v *View) Page(query Query, limit int) (records []*Record, nextMarker string) {
	if records = v.Find(query, limit+1); len(records) <= limit {
		return records, ""
	}
	return records[:limit], marker(records[limit-1].Sequence)
}

func marker(sequence uint64) string { return strconv.FormatUint(sequence, 10) }
