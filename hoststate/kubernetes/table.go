package kubernetes

import (
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// metadata is what is read of every object's.
type metadata struct {
	Name              string `json:"name"`
	Namespace         string `json:"namespace"`
	UID               string `json:"uid"`
	ResourceVersion   string `json:"resourceVersion"`
	DeletionTimestamp string `json:"deletionTimestamp"`
}

func namespaced(namespace, name string) string { return namespace + "/" + name }

func (m *metadata) key() string { return namespaced(m.Namespace, m.Name) }

// table holds the objects of one resource. It is that resource's reflector store.
type table[T any] struct {
	rows map[string]*T
	// locked runs a change to the cluster.
	locked func(func())
	// changed keeps the indexes, after rows has changed. old or next may be nil.
	changed func(key string, old, next *T)
}

func newTable[T any](locked func(func()), changed func(key string, old, next *T)) *table[T] {
	return &table[T]{rows: map[string]*T{}, locked: locked, changed: changed}
}

// feedOf returns a feed that fills a table from objects of the JSON form W. reduce returns
// an object's key, its resource version, and what is kept of it, which may be nothing.
func feedOf[W, T any](t *table[T], reduce func(W) (key, version string, kept *T), group, resource string) *feed {
	return &feed{group: group, resource: resource, store: t, reduce: func(object jsontext.Value) (*item, error) {
		var w W
		err := json.Unmarshal(object, &w)
		if err != nil {
			// The key and the version are still needed.
			var only struct {
				Metadata jsontext.Value `json:"metadata"`
			}
			_ = json.Unmarshal(object, &only) // err says enough.
			_ = json.Unmarshal([]byte(`{"metadata":`+string(only.Metadata)+`}`), &w)
		}
		key, version, kept := reduce(w)
		if err != nil || kept == nil {
			return &item{key: key, version: version}, err
		}
		return &item{key: key, version: version, value: kept}, nil
	}}
}

// set skips what changes nothing that is kept, as most of a cluster's updates do.
func (t *table[T]) set(key string, next *T) {
	t.locked(func() {
		old := t.rows[key]
		switch {
		case reflect.DeepEqual(old, next):
			return
		case next == nil:
			delete(t.rows, key)
		default:
			t.rows[key] = next
		}
		if t.changed != nil {
			t.changed(key, old, next)
		}
	})
}

func (t *table[T]) Add(object any) error {
	next, _ := object.(*item).value.(*T)
	t.set(object.(*item).key, next)
	return nil
}

func (t *table[T]) Update(object any) error { return t.Add(object) }

func (t *table[T]) Delete(object any) error {
	t.set(object.(*item).key, nil)
	return nil
}

// Replace takes the lock row by row, so that pods are scheduled meanwhile. It
// reads rows without it, being their only writer.
func (t *table[T]) Replace(objects []any, _ string) error {
	vanished := make(map[string]bool, len(t.rows))
	for key := range t.rows {
		vanished[key] = true
	}
	for _, object := range objects {
		it := object.(*item)
		delete(vanished, it.key)
		t.set(it.key, it.value.(*T))
	}
	for key := range vanished {
		t.set(key, nil)
	}
	return nil
}

func (t *table[T]) Resync() error { return nil }

// listIndex lists, for each key, a few rows in the order in which they came.
type listIndex[T comparable] map[string][]T

// add skips an empty key.
func (l listIndex[T]) add(key string, row T) {
	if key != "" {
		l[key] = append(l[key], row)
	}
}

func (l listIndex[T]) remove(key string, row T) {
	if at := slices.Index(l[key], row); at >= 0 {
		l[key] = slices.Delete(l[key], at, at+1)
	}
	if len(l[key]) == 0 {
		delete(l, key)
	}
}

// setIndex is a listIndex for keys that may have very many names.
type setIndex map[string]map[string]struct{}

func (s setIndex) add(key, name string) {
	if s[key] == nil {
		s[key] = map[string]struct{}{}
	}
	s[key][name] = struct{}{}
}

func (s setIndex) remove(key, name string) {
	if delete(s[key], name); len(s[key]) == 0 {
		delete(s, key)
	}
}

// orZero lets an absent row be read as an empty one.
func orZero[T any](row *T) *T {
	if row == nil {
		return new(T)
	}
	return row
}
