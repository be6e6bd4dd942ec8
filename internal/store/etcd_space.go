package store

import (
	"cmp"
	"context"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// defaultQuota is etcd's default. A member reports its actual quota only from etcd 3.6 on.
const defaultQuota = 2 << 30

// Space is how near a store is to its quota.
type Space struct {
	// Full says that writes are refused until an operator makes room.
	Full bool
	// Bytes is what counts against Quota on the fullest member, and InUse what defragmenting would
	// leave of it. All are 0 if no member reports them: some releases of etcd answer only their root user.
	Bytes, InUse, Quota int64
}

// Limited is a [Store] that has a quota.
type Limited interface {
	Space(ctx context.Context) (*Space, error)
}

func (e *etcd) Space(ctx context.Context) (*Space, error) {
	space := &Space{}
	err := e.cluster.call(ctx, func(ctx context.Context, client *clientv3.Client) error {
		raised, err := client.AlarmList(ctx)
		space.Full = err == nil &&
			slices.ContainsFunc(raised.Alarms, func(a *pb.AlarmMember) bool { return a.Alarm == pb.AlarmType_NOSPACE })
		return err
	})
	if err != nil {
		return nil, err
	}
	for member := range int64(len(e.cluster.members)) {
		// A member that does not answer is left out.
		_ = e.cluster.ask(ctx, member, func(ctx context.Context, client *clientv3.Client) error {
			// The client's own Status would make a connection each time.
			status, err := pb.NewMaintenanceClient(client.ActiveConnection()).Status(ctx, &pb.StatusRequest{})
			if err == nil && status.DbSize > space.Bytes {
				space.Bytes, space.InUse = status.DbSize, status.DbSizeInUse
				space.Quota = cmp.Or(max(0, status.DbSizeQuota), defaultQuota)
			}
			return err
		})
	}
	return space, nil
}
