package novadb

import "context"

// Action is what became of one API request for an instance.
type Action struct {
	// Failed says that the conductor has given the request up. The instance may keep its task state all the same,
	// as it does after an evacuation whose scheduling call timed out.
	Failed bool
	// Latest says that nothing was asked of the instance since.
	Latest bool
}

// Action looks a request up in an instance's cell. One that Nova has no record of has not failed.
func (c *Cells) Action(ctx context.Context, cell, instanceID, requestID string) (action Action, err error) {
	db, err := c.database(ctx, cell)
	if err != nil {
		return action, err
	}
	// An event of a compute node's may fail while the conductor goes on to another host.
	err = db.each(ctx, `SELECT EXISTS (SELECT 1 FROM instance_actions_events e WHERE e.action_id = a.id AND
			e.result = 'Error' AND e.event IN ('rebuild_server', 'schedule_instances', 'conductor_migrate_server',
				'conductor_live_migrate_instance')),
		NOT EXISTS (SELECT 1 FROM instance_actions b WHERE b.instance_uuid = a.instance_uuid AND b.id > a.id)
		FROM instance_actions a WHERE a.instance_uuid = ? AND a.request_id = ?`,
		[]any{instanceID, requestID}, row(&action.Failed, &action.Latest), func() {})
	return action, err
}
