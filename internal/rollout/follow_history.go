package rollout

import (
	"context"
	"maps"
	"time"

	"github.com/berth/berth/internal/report/locality"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/support/wait"
)

const (
	historyTable = "volume-follows"
	// A volume may follow twice in a row. Then it pauses, twice as long each time; so it does after any failure.
	firstPause, longestPause = 10 * time.Minute, 24 * time.Hour
	// remembered is how long a history is kept once it holds nothing back.
	remembered = 24 * time.Hour
)

// volumeHistory is a row of the table, under store.FormatVersion.
type volumeHistory struct {
	Volume string `json:"volume"`
	// Tries counts the moves since the history began. The next is not before NotBefore.
	Tries     int       `json:"tries,omitempty"`
	NotBefore time.Time `json:"not_before,omitzero"`
	// EndedAt is when its last item ended. Failure is why that failed, and Arrived where it took the volume.
	EndedAt time.Time `json:"ended_at,omitzero"`
	Failure string    `json:"failure,omitempty"`
	Arrived placement `json:"arrived,omitzero"`
	// Override is how an operator has shown that the volume is to stay, whenever it is at Overridden.
	Override   string    `json:"override,omitempty"`
	Overridden placement `json:"overridden,omitzero"`
	KeepUntil  time.Time `json:"keep_until"`
}

// followHistory keeps volumes from flapping, across restarts and replicas. Only the follower uses it.
type followHistory struct {
	mirror   *store.Mirror
	byVolume map[string]volumeHistory
}

func newFollowHistory(tables store.Tables) *followHistory {
	h := &followHistory{byVolume: map[string]volumeHistory{}}
	h.mirror = store.NewMirror(tables, historyTable, func(yield func(string) bool) { maps.Keys(h.byVolume)(yield) })
	return h
}

func (h *followHistory) load(changes []store.Change) error {
	rows, err := store.Decode[volumeHistory](changes)
	for id, row := range rows {
		if delete(h.byVolume, id); row != nil {
			h.byVolume[id] = *row
		}
	}
	return err
}

// edit lets change work on a copy of the histories, and stores the difference.
func (h *followHistory) edit(ctx context.Context, change func(map[string]volumeHistory)) error {
	return h.mirror.Update(ctx, h.load, func() (*store.Write, error) {
		after, changed := maps.Clone(h.byVolume), map[string]*volumeHistory{}
		change(after)
		for id := range h.byVolume {
			if _, kept := after[id]; !kept {
				changed[id] = nil
			}
		}
		for id, row := range after {
			if row != h.byVolume[id] {
				changed[id] = &row
			}
		}
		changes, err := store.Encode(changed)
		if len(changes) == 0 {
			return nil, err
		}
		return &store.Write{Changes: changes, Done: func(err error) {
			if err == nil {
				h.byVolume = after
			}
		}}, nil
	})
}

// ending is how an item ended. Its step is empty if the volume was left as it was.
type ending struct {
	at          placement
	step        Step
	when        time.Time
	to, failure string
	rollout     string
}

func (it *item) ending() ending {
	e := ending{at: it.Follow.At, step: it.Step, when: it.Since, failure: it.Error, rollout: it.of.ID}
	if move := it.begun(); move != nil {
		e.to = move.To
	} else if it.Step == StepSucceeded {
		e.step = ""
	}
	return e
}

// count is safe to repeat.
func (h *followHistory) count(ctx context.Context, endings []ending) error {
	return h.edit(ctx, func(rows map[string]volumeHistory) {
		for _, e := range endings {
			row := rows[e.at.Volume]
			if e.step == "" || e.when.Equal(row.EndedAt) {
				continue
			}
			row.Volume, row.EndedAt, row.Failure, row.Arrived = e.at.Volume, e.when, "", placement{}
			switch e.step {
			case StepCancelled:
				row.Override, row.Overridden = "its move was cancelled with rollout "+e.rollout, e.at
			case StepFailed:
				row.Tries, row.Failure = max(row.Tries+1, 2), e.failure
			default:
				row.Tries, row.Arrived = row.Tries+1, e.at
				row.Arrived.Pool = e.to
			}
			if row.NotBefore = e.when; row.Tries > 1 && e.step != StepCancelled {
				row.NotBefore = e.when.Add(wait.Backoff(row.Tries-1, firstPause, longestPause))
			}
			row.KeepUntil = row.NotBefore.Add(remembered)
			rows[e.at.Volume] = row
		}
	})
}

// review notes the strays that someone has migrated, keeps the overrides that are in force, and forgets what is old.
func (h *followHistory) review(ctx context.Context, report *locality.Report, agenda *agenda, now time.Time) error {
	return h.edit(ctx, func(rows map[string]volumeHistory) {
		for stray := range report.Strays() {
			at := placementOf(stray)
			row := rows[at.Volume]
			// The history also tells of a migration that no report saw, such as while Berth was down.
			left := row.Arrived.Server == at.Server && row.Arrived.Host == at.Host && report.ObservedAt.After(row.EndedAt)
			if (stray.Volume.Migrated || left) && agenda.movedTo[at.Volume] != at.Pool && row.Overridden != at {
				row.Override, row.Overridden = "someone migrated it to "+at.Pool+" while its server was on "+at.Host, at
			}
			if row.Overridden == at {
				if row.Volume = at.Volume; row.KeepUntil.Before(now.Add(remembered)) {
					row.KeepUntil = now.Add(2 * remembered)
				}
				rows[at.Volume] = row
			}
		}
		maps.DeleteFunc(rows, func(_ string, row volumeHistory) bool { return row.KeepUntil.Before(now) })
	})
}

// forbids gives a verdict if a volume's history holds it back. It must follow a review.
func (h *followHistory) forbids(at placement, now time.Time) locality.Verdict {
	row := h.byVolume[at.Volume]
	switch until := row.NotBefore.Format(time.RFC3339); {
	case row.Overridden == at:
		return verdictf(StatusOverridden, "%s", row.Override)
	case !now.Before(row.NotBefore):
		return locality.Verdict{}
	case row.Failure != "":
		return verdictf(StatusBackoff, "it waits until %s, as its last move failed: %s", until, row.Failure)
	default:
		return verdictf(StatusBackoff, "it waits until %s, as it has moved again and again", until)
	}
}
