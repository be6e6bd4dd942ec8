package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// In etcd a table is a log of commits. A commit of any size is then a single
// entry, and a reader follows the log with plain reads: there is no watch to
// lose, and no use of the history that etcd compacts. Once the log holds as much
// garbage as live rows, a checkpoint takes its place. Under the prefix:
//
//	format                      the format version
//	owners/ROLE                 who has the role, under a lease
//	heads/TABLE                 the table's revision
//	tables/TABLE/log/REV        the entry that leads on from revision REV
//	tables/TABLE/checkpoint     an entry that holds the whole table at some revision
//	tables/TABLE/parts/REV/ID/N the pieces of an entry too large for one request
//	tables/TABLE/queue/REPLICA  a replica that waits for its turn to commit

// EtcdOptions say how to reach a cluster. Only Endpoints is required.
type EtcdOptions struct {
	Endpoints []string
	// Prefix begins every key. Default "/berth".
	Prefix             string
	TLS                *tls.Config
	Username, Password string
	// URL is what Owner tells other replicas about this one.
	URL string
	// LeaseTTL is how long a silent replica keeps its roles. Default 10 s.
	LeaseTTL time.Duration
	Logger   *slog.Logger
	// MustExist refuses a prefix that holds no store, instead of making one.
	MustExist bool
}

type etcd struct {
	options EtcdOptions
	cluster *cluster
	// id tells this process from other replicas.
	id string

	mu     sync.Mutex
	tables map[string]*etcdTable

	// life ends at Close, and with it the checkpoints being written.
	life        context.Context
	end         context.CancelFunc
	checkpoints sync.WaitGroup
}

// OpenEtcd opens the store in an etcd cluster, creating it if need be.
func OpenEtcd(ctx context.Context, options EtcdOptions) (Store, error) {
	if len(options.Endpoints) == 0 {
		return nil, errors.New("etcd: no endpoints")
	}
	options.Prefix = strings.TrimSuffix(cmp.Or(options.Prefix, "/berth"), "/") + "/"
	options.LeaseTTL = cmp.Or(options.LeaseTTL, 10*time.Second)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	e := &etcd{options: options, cluster: newCluster(options), id: rand.Text(), tables: map[string]*etcdTable{}}
	e.life, e.end = context.WithCancel(context.Background())
	if err := e.checkFormat(ctx); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

// checkFormat stamps a new store, and writes nothing to any other.
func (e *etcd) checkFormat(ctx context.Context) error {
	key := e.key(formatKey)
	found, err := e.cluster.get(ctx, clientv3.OpGet(key))
	switch {
	case err != nil:
		return err
	case len(found[0]) > 0:
		return acceptFormat(found[0].value())
	case e.options.MustExist:
		return fmt.Errorf("there is no store under %s in etcd", e.options.Prefix)
	}
	absent := clientv3.Compare(clientv3.CreateRevision(key), "=", 0)
	stamp := clientv3.OpPut(key, strconv.Itoa(FormatVersion))
	_, err = e.cluster.txn(ctx, []clientv3.Cmp{absent}, []clientv3.Op{stamp}, nil)
	return err
}

func (e *etcd) key(name string) string { return e.options.Prefix + name }

// get reads at one moment, and fails if the store is no longer one that this
// release may use.
func (e *etcd) get(ctx context.Context, reads ...clientv3.Op) ([]pairs, error) {
	found, err := e.cluster.get(ctx, append(reads, clientv3.OpGet(e.key(formatKey)))...)
	if err != nil {
		return nil, err
	}
	stamp := found[len(reads)]
	if len(stamp) == 0 {
		return nil, fmt.Errorf("%w: the keys under %s have been removed from etcd", ErrDamaged, e.options.Prefix)
	}
	return found, acceptFormat(stamp.value())
}

// sameFormat keeps a replica from writing once a later release has upgraded the store.
func (e *etcd) sameFormat() clientv3.Cmp {
	return clientv3.Compare(clientv3.Value(e.key(formatKey)), "=", strconv.Itoa(FormatVersion))
}

// pairs is what one read found.
type pairs []*mvccpb.KeyValue

// value is that of the first key, or "".
func (p pairs) value() string {
	if len(p) == 0 {
		return ""
	}
	return string(p[0].Value)
}

func (e *etcd) table(name string) *etcdTable {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.tables[name] == nil {
		escaped := url.PathEscape(name)
		t := &etcdTable{etcd: e, name: name, head: e.key("heads/" + escaped), dir: e.key("tables/" + escaped + "/")}
		t.meter.sizes = map[uint64]int{}
		t.queue = &queue{cluster: e.cluster, dir: t.dir + "queue/", id: e.id}
		e.tables[name] = t
	}
	return e.tables[name]
}

func (e *etcd) Changes(ctx context.Context, table string, since Revision) (Delta, error) {
	return e.table(table).changes(ctx, since)
}

func (e *etcd) Commit(ctx context.Context, table string, base Revision, changes []Change) (Revision, error) {
	return e.table(table).commit(ctx, nil, base, changes)
}

func (e *etcd) Dump(ctx context.Context) (map[string][]Change, error) {
	return retryOnGap(func() (map[string][]Change, error) {
		dir := e.key("heads/")
		found, err := e.get(ctx, clientv3.OpGet(dir, clientv3.WithPrefix()))
		if err != nil {
			return nil, err
		}
		tables := map[string][]Change{}
		for _, head := range found[0] {
			name, nameErr := url.PathUnescape(strings.TrimPrefix(string(head.Key), dir))
			revision, err := parseHead(string(head.Value))
			if nameErr != nil || err != nil {
				return nil, fmt.Errorf("%w: key %q", ErrDamaged, head.Key)
			}
			whole, err := e.table(name).load(ctx, revision)
			if err != nil {
				return nil, err
			}
			if len(whole.rows) > 0 {
				tables[name] = whole.rows.changes()
			}
		}
		return tables, nil
	})
}

func (e *etcd) Close() error {
	e.mu.Lock()
	e.end()
	e.mu.Unlock()
	e.checkpoints.Wait()
	e.cluster.close()
	return nil
}
