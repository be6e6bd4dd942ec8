package rollout

import "github.com/berth/berth/internal/store"

// PauseImported prepares an export for import. The cloud has moved on since it was taken, so
// no rollout may go on until an operator says so. It returns the ids of those that it has paused.
func PauseImported(export *store.Export) (paused []string, _ error) {
	delete(export.Tables, attemptsTable) // They name processes of the Berth that was exported.
	for i, change := range export.Tables[table] {
		rows, err := store.Decode[record]([]store.Change{change})
		if err != nil {
			return nil, err
		}
		row := rows[change.Key]
		if row == nil || row.Rollout == nil || !row.Rollout.State.active() {
			continue
		}
		row.Rollout.State, row.Rollout.Imported, row.Rollout.PausedBy = Paused, true, "berth store import"
		changed, err := store.Encode(rows)
		if err != nil {
			return nil, err
		}
		export.Tables[table][i], paused = changed[0], append(paused, row.Rollout.ID)
	}
	return paused, nil
}
