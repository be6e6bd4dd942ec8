package server

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxQueuedLog is how much of the log may wait for its reader.
	maxQueuedLog = 4 << 20
	// logFlushTimeout is how long the end of the process waits for that reader.
	logFlushTimeout = 2 * time.Second
)

// logQueue is a writer of whole lines that never waits and never fails, so that the service outlives its
// log's reader. It drops the lines that find it full, and those that the reader does not take.
type logQueue struct {
	mu      sync.Mutex
	waiting []byte
	dropped atomic.Uint64

	wake, closing, closed chan struct{}
}

func newLogQueue() *logQueue {
	return &logQueue{wake: make(chan struct{}, 1), closing: make(chan struct{}), closed: make(chan struct{})}
}

func (q *logQueue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting)+len(line) > maxQueuedLog {
		q.dropped.Add(1)
		return len(line), nil
	}
	q.waiting = append(q.waiting, line...)
	select {
	case q.wake <- struct{}{}:
	default:
	}
	return len(line), nil
}

// run passes lines on until close. Once the reader takes lines again, it reports how many were dropped.
func (q *logQueue) run(to io.Writer, report func(dropped uint64)) {
	defer close(q.closed)
	var lines []byte
	var reported uint64
	for {
		q.mu.Lock()
		lines, q.waiting = q.waiting, lines[:0]
		q.mu.Unlock()
		if len(lines) == 0 {
			select {
			case <-q.wake:
				continue
			case <-q.closing:
				if len(q.wake) > 0 {
					continue
				}
				return
			}
		}
		if written, err := to.Write(lines); err != nil {
			q.dropped.Add(uint64(bytes.Count(lines[written:], []byte("\n"))))
		} else if dropped := q.dropped.Load(); dropped > reported {
			report(dropped - reported)
			reported = dropped
		}
	}
}

func (q *logQueue) close() {
	close(q.closing)
	select {
	case <-q.closed:
	case <-time.After(logFlushTimeout):
	}
}
