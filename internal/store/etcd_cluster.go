package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth/berth/internal/support/wait"
)

const (
	// memberTimeout is how long one member has to answer before the next is asked.
	memberTimeout = 2 * time.Second
	// electionTime is how long a call goes on trying, which rides out a change of leader.
	electionTime = 5 * time.Second
	retryPause   = 100 * time.Millisecond
)

// cluster talks to one member until that fails. The client's own round robin
// would go on sending every third call to a member that hangs.
type cluster struct {
	config  clientv3.Config
	members []atomic.Pointer[clientv3.Client]
	current atomic.Int64
	// down says that the last call gave up, so the next asks each member only once.
	down   atomic.Bool
	closed atomic.Bool
}

func newCluster(options EtcdOptions) *cluster {
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = retryPause, time.Second
	c := &cluster{
		members: make([]atomic.Pointer[clientv3.Client], len(options.Endpoints)),
		config: clientv3.Config{
			Endpoints: options.Endpoints, TLS: options.TLS, Username: options.Username, Password: options.Password,
			DialTimeout: electionTime, DialKeepAliveTime: 15 * time.Second, DialKeepAliveTimeout: electionTime,
			MaxUnaryRetries: 2, // The second is for a token that has expired.
			Logger:          zap.NewNop(),
			DialOptions: []grpc.DialOption{
				grpc.WithChainUnaryInterceptor(failFast, detectStuckLogin),
				grpc.WithStreamInterceptor(keepLogin),
				grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: electionTime}),
			},
		},
	}
	c.current.Store(rand.Int64N(int64(len(c.members))))
	return c
}

// failFast has a call report a refused connection or certificate, not wait for a better one.
func failFast(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn,
	invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	return invoke(ctx, method, request, reply, conn, append(options, grpc.WaitForReady(false))...)
}

// keepLogin replaces the client's own interceptor, which logs in before each stream. A renewal of
// a lease is a stream, and a login costs etcd a password hash and an entry in its log.
func keepLogin(
	ctx context.Context, stream *grpc.StreamDesc, conn *grpc.ClientConn, method string,
	open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	return open(ctx, stream, conn, method, options...)
}

var errStuckLogin = errors.New("the member has forgotten the login")

// detectStuckLogin ends a loop: the client sends its dead token even with a new
// login, which etcd 3.4 refuses for that token. Only a new client gets out of it.
func detectStuckLogin(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn,
	invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	if strings.HasSuffix(method, "/Authenticate") && errors.Is(rpctypes.Error(err), rpctypes.ErrInvalidAuthToken) {
		return errStuckLogin
	}
	return err
}

// call may run do more than once, even after a run that took effect.
func (c *cluster) call(ctx context.Context, do func(context.Context, *clientv3.Client) error) error {
	began, size := time.Now(), int64(len(c.members))
	for tried := int64(1); ; tried++ {
		member := c.current.Load()
		err := c.ask(ctx, member, do)
		if err == nil {
			c.down.Store(false)
			return nil
		}
		if errors.Is(err, rpctypes.ErrNoSpace) {
			err = fmt.Errorf("its quota is full; compact and defragment it, and disarm its alarm: %w", err)
		}
		err = fmt.Errorf("etcd at %s: %w", c.config.Endpoints[member], err)
		if ctx.Err() != nil || c.closed.Load() || !transient(err) {
			return err
		}
		c.current.CompareAndSwap(member, (member+1)%size)
		if time.Since(began) > electionTime || c.down.Load() && tried >= size {
			c.down.Store(true)
			return err
		}
		if tried%size == 0 && !wait.Sleep(ctx, retryPause) {
			return err
		}
	}
}

func (c *cluster) ask(ctx context.Context, member int64, do func(context.Context, *clientv3.Client) error) error {
	client, err := c.client(member)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), memberTimeout)
	defer cancel()
	if err = do(ctx, client); errors.Is(err, errStuckLogin) && c.members[member].CompareAndSwap(client, nil) {
		_ = client.Close() // Its other calls fail as cancelled, and are repeated.
	}
	return err
}

// client connects on first use, because logging in needs the member to be up.
func (c *cluster) client(member int64) (*clientv3.Client, error) {
	slot := &c.members[member]
	for !c.closed.Load() {
		if client := slot.Load(); client != nil {
			return client, nil
		}
		config := c.config
		config.Endpoints = config.Endpoints[member : member+1]
		client, err := clientv3.New(config)
		if err != nil {
			return nil, err
		}
		if !slot.CompareAndSwap(nil, client) || c.closed.Load() {
			_ = client.Close() // It has done nothing.
		}
	}
	return nil, errors.New("the store is closed")
}

// transient reports whether another member, or this one later, may do better.
func transient(err error) bool {
	code := status.Code(err)
	if refusal, ok := errors.AsType[rpctypes.EtcdError](err); ok {
		code = refusal.Code()
	}
	// Unknown covers timeouts, and what a member says as it stops or loses its leader.
	return slices.Contains([]codes.Code{codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.Unknown}, code)
}

func (c *cluster) txn(
	ctx context.Context, when []clientv3.Cmp, then, otherwise []clientv3.Op,
) (response *clientv3.TxnResponse, err error) {
	err = c.call(ctx, func(ctx context.Context, client *clientv3.Client) (err error) {
		response, err = client.Txn(ctx).If(when...).Then(then...).Else(otherwise...).Commit()
		return err
	})
	return response, err
}

// get makes linearizable reads, all at one moment.
func (c *cluster) get(ctx context.Context, reads ...clientv3.Op) ([]pairs, error) {
	response, err := c.txn(ctx, nil, reads, nil)
	if errors.Is(err, rpctypes.ErrNoSpace) {
		return c.getEach(ctx, reads)
	}
	if err != nil {
		return nil, err
	}
	found := make([]pairs, len(reads))
	for i := range found {
		found[i] = response.Responses[i].GetResponseRange().GetKvs()
	}
	return found, nil
}

// getEach is get without a transaction. Past its quota, an etcd as old as 3.4.16 refuses even one that only reads.
func (c *cluster) getEach(ctx context.Context, reads []clientv3.Op) ([]pairs, error) {
	found := make([]pairs, len(reads))
	return found, c.call(ctx, func(ctx context.Context, client *clientv3.Client) error {
		var moment int64
		for i, read := range reads {
			clientv3.WithRev(moment)(&read)
			response, err := client.Do(ctx, read)
			if err != nil {
				return err
			}
			found[i], moment = response.Get().Kvs, cmp.Or(moment, response.Get().Header.Revision)
		}
		return nil
	})
}

func (c *cluster) write(ctx context.Context, writes ...clientv3.Op) error {
	_, err := c.txn(ctx, nil, writes, nil)
	return err
}

func (c *cluster) close() {
	c.closed.Store(true)
	for i := range c.members {
		if client := c.members[i].Load(); client != nil {
			_ = client.Close() // It reports its own cancellation.
		}
	}
}
