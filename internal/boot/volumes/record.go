package volumes

import (
	"context"
	"time"

	"github.com/berth/berth/internal/store"
)

// table is also the name of the role that cleans up.
const table = "boot_volumes"

// record tracks one server's volumes until the outcome of its boot is known.
// Its JSON is the stored form, under store.FormatVersion.
type record struct {
	// Claim is the record's key and the volumes' tag.
	Claim     string `json:"claim"`
	ProjectID string `json:"project_id"`
	// Deadline is when no call that the boot made can still be under way.
	Deadline time.Time `json:"deadline"`
	// ReadyAt is stored before Nova is called. It is the volumes' last change, by
	// the cloud's clock, so a later one shows that something has used them.
	ReadyAt  time.Time `json:"ready_at,omitzero"`
	ServerID string    `json:"server_id,omitempty"`
	// Discarded says that the volumes are to be removed.
	Discarded bool `json:"discarded,omitempty"`
}

type records struct{ *store.Records[record] }

func newRecords(tables store.Tables) records { return records{store.NewRecords[record](tables, table)} }

func (rs records) put(ctx context.Context, r record) error {
	return rs.Update(ctx, func(tx *store.Tx[record]) error {
		tx.Put(r.Claim, r)
		return nil
	})
}

func (rs records) all(ctx context.Context) (all []record, err error) {
	err = rs.Update(ctx, func(tx *store.Tx[record]) error {
		all = tx.List("")
		return nil
	})
	return all, err
}

// remove deletes a record, unless its boot has discarded it since it was read.
func (rs records) remove(ctx context.Context, r record) error {
	return rs.Update(ctx, func(tx *store.Tx[record]) error {
		if current, _ := tx.Get(r.Claim); current.Discarded == r.Discarded {
			tx.Delete(r.Claim)
		}
		return nil
	})
}
