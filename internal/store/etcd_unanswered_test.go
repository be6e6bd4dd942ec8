//go:build etcd

package store_test

import (
	"bytes"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/test/etcdtest"
)

// deafProxy forwards to a member. The first connection on which the word is sent
// hears nothing from then on.
type deafProxy struct {
	member string
	word   []byte
	fired  atomic.Bool
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func (p *deafProxy) forward(client net.Conn) {
	defer client.Close()
	member, err := net.Dial("tcp", p.member)
	if err != nil {
		return
	}
	defer member.Close()
	var deaf atomic.Bool
	go func() {
		_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
			if deaf.Load() {
				return len(data), nil
			}
			return client.Write(data)
		}), member)
	}()
	_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
		if bytes.Contains(data, p.word) && p.fired.CompareAndSwap(false, true) {
			deaf.Store(true)
		}
		return member.Write(data)
	}), client)
}

func TestEtcdCommitWhoseAnswerIsLostIsMadeOnce(t *testing.T) {
	t.Parallel()
	cluster := etcdtest.Start(t, 1)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	proxy := &deafProxy{member: cluster.Members[0].Addr, word: []byte("count")}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go proxy.forward(client)
		}
	}()
	url := "http://" + listener.Addr().String()
	s := openEtcd(t, store.EtcdOptions{Endpoints: []string{url, url}})

	require.NoError(t, store.NewRecords[int](s, "t").Update(t.Context(), increment))
	assert.True(t, proxy.fired.Load())
	assert.Equal(t, map[string]string{"count": "1"}, follow(t, cluster.Store(t, "b"), "t").values)
}
