package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/go-json-experiment/json/v1"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// partBytes keeps every request well under etcd's default limit of 1.5 MiB.
const partBytes = 256 << 10

// entry is a commit or a checkpoint. It is stored as a line of JSON, followed
// by the encoded changes unless those are in parts.
type entry struct {
	// From and To are the table's revisions before and after; the same in a checkpoint.
	From Revision `json:"from"`
	To   Revision `json:"to"`
	// ID lets a writer that got no answer recognise its entry.
	ID    string `json:"id"`
	Parts int    `json:"parts,omitempty"`
	Bytes int    `json:"bytes"`

	inline []byte
}

func (e *entry) weight() int { return e.Bytes + entryBytes }

func (e *entry) encode() string {
	header, _ := json.Marshal(e) // It has only numbers and text.
	return string(header) + "\n" + string(e.inline)
}

func decodeEntry(value []byte) (*entry, error) {
	header, inline, _ := bytes.Cut(value, []byte("\n"))
	e := &entry{inline: inline}
	if err := json.Unmarshal(header, e); err != nil {
		return nil, fmt.Errorf("%w: an entry in etcd: %w", ErrDamaged, err)
	}
	return e, nil
}

func (t *etcdTable) partsOf(e *entry) string { return t.at("parts/", e.From) + "/" + e.ID + "/" }

// stage makes an entry, and writes its parts if it needs any. They mean nothing
// until the entry is stored, and a later checkpoint removes them if it never is.
func (t *etcdTable) stage(ctx context.Context, from, to Revision, changes []Change) (*entry, error) {
	data := encodeChanges(changes)
	e := &entry{From: from, To: to, ID: rand.Text(), Bytes: len(data)}
	if len(data) <= partBytes {
		e.inline = data
		return e, nil
	}
	for part := range slices.Chunk(data, partBytes) {
		put := clientv3.OpPut(fmt.Sprint(t.partsOf(e), e.Parts), string(part))
		if err := t.cluster.write(ctx, put); err != nil {
			return nil, err
		}
		e.Parts++
	}
	return e, nil
}

// open returns an entry's changes.
func (t *etcdTable) open(ctx context.Context, e *entry) ([]Change, error) {
	data := slices.Clip(e.inline)
	for i := range e.Parts {
		found, err := t.cluster.get(ctx, clientv3.OpGet(fmt.Sprint(t.partsOf(e), i)))
		if err != nil {
			return nil, err
		}
		if len(found[0]) == 0 {
			return nil, errGap
		}
		data = append(data, found[0][0].Value...)
	}
	if len(data) != e.Bytes {
		return nil, fmt.Errorf("%w: an entry of table %s has %d of its %d bytes", ErrDamaged, t.name, len(data), e.Bytes)
	}
	return decodeChanges(data)
}

// encodeChanges writes each key and value after its length plus one; 0 is a deletion.
func encodeChanges(changes []Change) []byte {
	size := 0
	for _, change := range changes {
		size += change.encodedBytes()
	}
	data := make([]byte, 0, size)
	for _, change := range changes {
		data = append(binary.AppendUvarint(data, uint64(len(change.Key))+1), change.Key...)
		if change.Value == nil {
			data = append(data, 0)
		} else {
			data = append(binary.AppendUvarint(data, uint64(len(change.Value))+1), change.Value...)
		}
	}
	return data
}

// encodedBytes is how much encodeChanges writes for a change.
func (c Change) encodedBytes() int {
	field := func(length int) int { return (bits.Len(uint(length)+1)+6)/7 + length }
	return field(len(c.Key)) + field(len(c.Value))
}

func decodeChanges(data []byte) (changes []Change, _ error) {
	field := func() (value []byte, ok bool) {
		length, width := binary.Uvarint(data)
		if width <= 0 || length > uint64(len(data)-width)+1 {
			return nil, false
		}
		if data = data[width:]; length > 0 {
			value, data = bytes.Clone(data[:length-1]), data[length-1:]
		}
		return value, true
	}
	for len(data) > 0 {
		key, keyOK := field()
		value, valueOK := field()
		if !keyOK || !valueOK {
			return nil, fmt.Errorf("%w: an entry in etcd is cut short", ErrDamaged)
		}
		changes = append(changes, Change{Key: string(key), Value: value})
	}
	return changes, nil
}
