package decisions

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
)

// The table has one row for each segment, and the row "next" with the counters.
// A value is the format's version in one byte, the contents, and the CRC-32 of both.
// Readers ignore what follows the contents that they know, so a row may gain optional fields at its end.
// Any other change to a layout below needs a new version, which must go on reading those in testdata.
const (
	// plainFormat has the contents as they are, and deflatedFormat compresses them.
	plainFormat, deflatedFormat = 1, 2
	formatVersion               = deflatedFormat

	table   = "decisions"
	nextKey = "next"
)

// minDeflatedBytes leaves a row of a few records as it is, since it would hardly shrink.
const minDeflatedBytes = 4 << 10

const (
	// segmentBytes is the size at which a segment ends. Correcting one record rewrites its whole segment.
	segmentBytes = 64 << 10
	// rowBytes allows for what a row costs beside its records, in memory or in the store.
	rowBytes = 256
)

// segment holds records of one lane, in order, encoded. It never changes.
type segment struct {
	key string
	// first is the number of the first record, and first+span that of the last.
	first, span    uint64
	count          int
	oldest, newest time.Time
	// dryRuns names the lane. refusals and shadow say that some record is one.
	dryRuns, refusals, shadow bool
	encoded                   string
}

func (s *segment) bytes() int { return len(s.encoded) + rowBytes }

// segments encodes records that ascend and are of one lane.
func segments(records []*Record) (all []*segment) {
	for len(records) > 0 {
		// Keys that ascend keep the store's writes close together.
		s := encode(uuid.Must(uuid.NewV7()).String(), records, segmentBytes)
		all, records = append(all, s), records[s.count:]
	}
	return all
}

var writers = sync.Pool{New: func() any { return &codec{numbers: map[string]uint64{}} }}

// encode takes records until it has more than limit bytes.
func encode(key string, records []*Record, limit int) *segment {
	first := records[0]
	s := &segment{key: key, first: first.Sequence, oldest: first.At, newest: first.At, dryRuns: first.inDryRunLane()}
	c := writers.Get().(*codec)
	defer func() {
		clear(c.numbers)
		c.out = c.out[:0]
		writers.Put(c)
	}()
	for _, r := range records {
		s.span, s.count = r.Sequence-s.first, s.count+1
		s.refusals, s.shadow = s.refusals || r.Outcome != Placed, s.shadow || r.Shadow != nil
		if r.At.Before(s.oldest) {
			s.oldest = r.At
		} else if r.At.After(s.newest) {
			s.newest = r.At
		}
		c.uint(&s.span)
		if c.record(r); len(c.out) > limit {
			break
		}
	}
	s.encoded = string(c.out)
	return s
}

// records decodes the segment. Its checksum was right, so only a bug could cut the list short.
func (s *segment) records() (records []*Record) {
	c := codec{reading: true, in: s.encoded}
	for range s.count {
		r := &Record{}
		c.uint(&r.Sequence)
		if c.record(r); c.broken {
			break
		}
		r.Sequence, r.Cause = r.Sequence+s.first, r.cause()
		records = append(records, r)
	}
	return records
}

var errDamaged = errors.New("it is damaged")

var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // It fails only for a level that does not exist.
	return w
}}

func encodeRow(contents func(*codec)) []byte {
	c := codec{out: []byte{plainFormat}}
	contents(&c)
	return withChecksum(c.out)
}

// deflateRow compresses a row of [encodeRow], if it is large.
func deflateRow(row []byte) []byte {
	if len(row) < minDeflatedBytes {
		return row
	}
	deflated, w := bytes.NewBuffer([]byte{deflatedFormat}), deflaters.Get().(*flate.Writer)
	defer deflaters.Put(w)
	w.Reset(deflated)
	_, _ = w.Write(row[1 : len(row)-crc32.Size]) // A buffer does not fail.
	_ = w.Close()
	return withChecksum(deflated.Bytes())
}

func withChecksum(row []byte) []byte {
	return binary.BigEndian.AppendUint32(row, crc32.ChecksumIEEE(row))
}

func decodeRow(value []byte, contents func(*codec)) (err error) {
	end := len(value) - crc32.Size
	if end < 1 || crc32.ChecksumIEEE(value[:end]) != binary.BigEndian.Uint32(value[end:]) {
		return errDamaged
	}
	if value[0] > formatVersion {
		return fmt.Errorf("%w: its decisions have format %d, and this release reads up to %d",
			store.ErrNewerFormat, value[0], formatVersion)
	}
	plain := value[1:end]
	if value[0] == deflatedFormat {
		if plain, err = io.ReadAll(flate.NewReader(bytes.NewReader(plain))); err != nil {
			return errDamaged
		}
	}
	c := codec{reading: true, in: string(plain)}
	if contents(&c); c.broken {
		return errDamaged
	}
	return nil
}

// counters is what all replicas share beside the segments.
type counters struct {
	// next is the first number that is not taken.
	next uint64
	// budgetFullAt is in the order of [Log.lanes].
	budgetFullAt [2]time.Time
}

// layout lets the row end after next. Builds that store no budget write it so, and ignore the rest.
func (r *counters) layout(c *codec) {
	if c.uint(&r.next); c.reading && c.in == "" {
		return
	}
	for i := range r.budgetFullAt {
		c.time(&r.budgetFullAt[i])
	}
}

func (s *segment) layout(c *codec) {
	c.uint(&s.first)
	c.uint(&s.span)
	number(c, &s.count)
	c.time(&s.oldest)
	c.time(&s.newest)
	c.flags(&s.dryRuns, &s.refusals, &s.shadow)
	c.id(&s.encoded)
}

func (c *codec) record(r *Record) {
	c.id(&r.RequestID)
	c.time(&r.At)
	c.float(&r.TookMS)
	c.text(&r.Outcome)
	c.text(&r.Message)
	c.text(&r.public)
	c.flags(&r.Strict, &r.Replayed, &r.batch, &r.told)
	c.summary(&r.Request)
	list(c, &r.Placements, (*codec).placement)
	list(c, &r.Filters, func(c *codec, f *scheduler.FilterCount) {
		c.text(&f.Name)
		number(c, &f.In)
		number(c, &f.Out)
	})
	list(c, &r.Hosts, (*codec).verdict)
	number(c, &r.HostsOmitted)
	c.textList(&r.Warnings)
	list(c, &r.Delegated, func(c *codec, d *scheduler.Delegation) {
		c.text(&d.Name)
		c.text(&d.Why)
	})
	dictionary(c, &r.Servers, (*codec).id)
	optional(c, &r.Shadow, func(c *codec, s *Comparison) {
		c.text(&s.Outcome)
		c.text(&s.NovaHost)
		c.text(&s.Cause)
		c.text(&s.Why)
	})
}

func (c *codec) summary(s *Summary) {
	c.text(&s.Name)
	c.text(&s.ProjectID)
	c.text(&s.Flavor)
	number(c, &s.VCPUs)
	number(c, &s.MemoryMB)
	number(c, &s.RootGB)
	c.text(&s.AvailabilityZone)
	number(c, &s.Instances)
	list(c, &s.InstanceIDs, (*codec).id)
	dictionary(c, &s.Hints, (*codec).textList)
	list(c, &s.Volumes, func(c *codec, v *Volume) {
		c.id(&v.ID)
		c.float(&v.SizeGB)
	})
	dictionary(c, &s.Labels, (*codec).text)
	c.flags(&s.Move, &s.DryRun)
	c.text(&s.VolumeOperation)
}

func (c *codec) placement(p *scheduler.Placement) {
	c.id(&p.InstanceID)
	c.text(&p.Host)
	c.float(&p.Weight)
	optional(c, &p.Local, (*codec).bool)
	c.textList(&p.Alternates)
	c.textList(&p.Held)
	number(c, &p.Limits.MemoryMB)
	number(c, &p.Limits.VCPUs)
	number(c, &p.Limits.DiskGB)
	list(c, &p.Pools, func(c *codec, pool *scheduler.PoolChoice) {
		number(c, &pool.Volume)
		c.text(&pool.Pool)
		c.float(&pool.SizeGB)
		c.id(&pool.VolumeID)
		c.bool(&pool.Follows)
	})
	dictionary(c, &p.Weights, (*codec).float)
}

func (c *codec) verdict(v *scheduler.Verdict) {
	c.text(&v.Name)
	c.bool(&v.Passed)
	optional(c, &v.Weight, (*codec).float)
	dictionary(c, &v.Weights, (*codec).float)
	c.text(&v.RejectedBy)
	c.text(&v.Reason)
	number(c, &v.Rank)
}
