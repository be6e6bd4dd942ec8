package claims

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/btree"

	"github.com/berth/berth/internal/scheduler/decide"
	"github.com/berth/berth/internal/store"
)

// MaxPage is the most claims that one page holds.
const MaxPage = 1000

// Query selects claims. Its zero value selects all.
type Query struct {
	// Host selects the claims that hold room on a host, and the moves away from it.
	Host      string
	ProjectID string
	// Marker selects the instance ids after it.
	Marker string
}

// List returns, in id order, what [Ledger.Claim] would for each selected instance, as stored at one moment
// during the call. Reading the result holds no lock, and costs only what is read. An ephemeral ledger stores none.
func (l *Ledger) List(ctx context.Context, q Query) (iter.Seq[*Claim], error) {
	// The committer answers once it has caught up with the store.
	if err := l.submit(ctx, func(*Tx) *decide.Error { return nil }); err != nil {
		return nil, err
	}
	return l.stored.list(q), nil
}

// Claims returns one [Page] of the claims after marker.
func (l *Ledger) Claims(ctx context.Context, marker string, limit int, keep func(*Claim) bool) ([]Claim, error) {
	all, err := l.List(ctx, Query{Marker: marker})
	if err != nil {
		return nil, err
	}
	return Page(all, limit, keep), nil
}

// Page returns the first claims, up to limit, that keep accepts. A nil keep accepts all.
func Page(claims iter.Seq[*Claim], limit int, keep func(*Claim) bool) []Claim {
	if limit <= 0 || limit > MaxPage {
		limit = MaxPage
	}
	page := []Claim{}
	for c := range claims {
		if keep != nil && !keep(c) {
			continue
		}
		if page = append(page, *c); len(page) == limit {
			break
		}
	}
	return page
}

// storedClaims indexes the claim that each instance has in the store. Only the committer
// writes to it, and readers take a copy-on-write copy, so that they hold up no decision.
type storedClaims struct {
	mu                     sync.Mutex
	all, byHost, byProject *btree.BTreeG[indexed]
	// byStorage has boots, under each volume that they name and each pool in which they hold room.
	byStorage *btree.BTreeG[indexed]
	// behindMove holds the boots of the instances whose move is listed.
	behindMove map[string]*Claim
	// unlisted has the keys of the claims that hold nothing any more.
	unlisted map[string]bool
}

// indexed is a claim under its host or project, or under "" in the index of all.
type indexed struct {
	under, id string
	claim     *Claim
}

func newIndex() *btree.BTreeG[indexed] {
	return btree.NewBTreeGOptions(func(a, b indexed) bool {
		if a.under != b.under {
			return a.under < b.under
		}
		return a.id < b.id
	}, btree.Options{NoLocks: true})
}

func newStoredClaims() *storedClaims {
	return &storedClaims{
		all: newIndex(), byHost: newIndex(), byProject: newIndex(), byStorage: newIndex(),
		behindMove: map[string]*Claim{}, unlisted: map[string]bool{},
	}
}

// keys yields the key of every stored claim.
func (s *storedClaims) keys(yield func(string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	keys := slices.AppendSeq(slices.Collect(maps.Keys(s.unlisted)), maps.Keys(s.behindMove))
	s.all.Scan(func(item indexed) bool {
		keys = append(keys, item.claim.key())
		return true
	})
	slices.Values(keys)(yield)
}

// load applies changes, given with their decoded claims.
func (s *storedClaims) load(changes []store.Change, claims map[string]*Claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, change := range changes {
		s.set(change.Key, claims[change.Key])
	}
}

func (s *storedClaims) set(key string, c *Claim) {
	if delete(s.unlisted, key); c != nil && !c.open() {
		c, s.unlisted[key] = nil, true
	}
	id, isMove := strings.CutSuffix(key, moveSuffix)
	old, _ := s.all.Get(indexed{id: id})
	boot, move := old.claim, (*Claim)(nil)
	if boot != nil && boot.Move {
		boot, move = s.behindMove[id], boot
		delete(s.behindMove, id)
	}
	if isMove {
		move = c
	} else {
		s.indexStorage(boot, (*btree.BTreeG[indexed]).Delete)
		s.indexStorage(c, (*btree.BTreeG[indexed]).Set)
		boot = c
	}
	if boot != nil && move != nil {
		s.behindMove[id] = boot
	}
	s.index(old.claim, (*btree.BTreeG[indexed]).Delete)
	s.index(cmp.Or(move, boot), (*btree.BTreeG[indexed]).Set)
}

func (s *storedClaims) index(c *Claim, change func(*btree.BTreeG[indexed], indexed) (indexed, bool)) {
	if c == nil {
		return
	}
	change(s.all, indexed{"", c.InstanceID, c})
	if c.ProjectID != "" {
		change(s.byProject, indexed{c.ProjectID, c.InstanceID, c})
	}
	change(s.byHost, indexed{c.Host, c.InstanceID, c})
	for _, host := range slices.Concat(c.AlsoHeld, c.From) {
		change(s.byHost, indexed{host, c.InstanceID, c})
	}
}

func (s *storedClaims) indexStorage(c *Claim, change func(*btree.BTreeG[indexed], indexed) (indexed, bool)) {
	if c == nil {
		return
	}
	for _, id := range c.Volumes {
		change(s.byStorage, indexed{id, c.InstanceID, c})
	}
	for i := range c.Pools {
		change(s.byStorage, indexed{c.Pools[i].Pool, c.InstanceID, c})
	}
}

// BootsUsing returns, for each of some volume ids and pool names, the stored claims of the boots that use it.
func (l *Ledger) BootsUsing(ctx context.Context, names []string) (map[string][]*Claim, error) {
	if err := l.submit(ctx, func(*Tx) *decide.Error { return nil }); err != nil {
		return nil, err
	}
	l.stored.mu.Lock()
	index := l.stored.byStorage.Copy()
	l.stored.mu.Unlock()
	users := map[string][]*Claim{}
	for _, name := range names {
		index.Ascend(indexed{under: name}, func(item indexed) bool {
			if item.under == name {
				users[name] = append(users[name], item.claim)
			}
			return item.under == name
		})
	}
	return users, nil
}

func (s *storedClaims) list(q Query) iter.Seq[*Claim] {
	s.mu.Lock()
	defer s.mu.Unlock()
	index, under := s.all, cmp.Or(q.Host, q.ProjectID)
	if q.Host != "" {
		index = s.byHost
	} else if q.ProjectID != "" {
		index = s.byProject
	}
	index = index.Copy()
	return func(yield func(*Claim) bool) {
		index.Ascend(indexed{under: under, id: q.Marker}, func(item indexed) bool {
			skip := item.id == q.Marker || q.ProjectID != "" && item.claim.ProjectID != q.ProjectID
			return item.under == under && (skip || yield(item.claim))
		})
	}
}
