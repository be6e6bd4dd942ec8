package scheduler

import "context"

// FinishMove makes the target of an instance's move its host, and frees the old
// one. It is for an inventory, where no report will ever show the move. The
// instance's volumes stay where they are.
func (s *Scheduler) FinishMove(ctx context.Context, instanceID string) error {
	if !validID(instanceID) {
		return mustBe("instance_id", idRule)
	}
	return plain(s.submit(ctx, func(tx *transaction) *Error {
		boot, move := tx.get(claimKey(instanceID, false)), tx.get(claimKey(instanceID, true))
		if boot == nil || move == nil {
			return noClaim(instanceID)
		}
		next := boot.revised()
		next.Host, next.Weight, next.Local, next.AlsoHeld, next.Alternates = move.Host, move.Weight, move.Local, nil, move.Alternates
		tx.delete(move.key())
		tx.put(next)
		return nil
	}))
}
