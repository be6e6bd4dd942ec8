//go:build openstack

package messaging

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/openstack/messaging"
)

func TestTLS(t *testing.T) {
	r := newRig(t, "")
	client, clientFile := r.certificate("127.0.0.3")
	clients := x509.NewCertPool()
	clients.AddCert(client.Leaf)
	front := func(name string) (address, caFile string) {
		pair, file := r.certificate(name)
		return r.proxy(&tls.Config{
			Certificates: []tls.Certificate{pair}, MaxVersion: tls.VersionTLS12,
			ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients,
		}).address, file
	}
	right, rightCA := front("127.0.0.1")
	misnamed, misnamedCA := front("127.0.0.2")
	for _, c := range []struct {
		address  string
		settings messaging.Settings
		refusal  string
	}{
		{right, messaging.Settings{CertFile: clientFile, CAFile: rightCA, VerifyHostname: true}, ""},
		{right, messaging.Settings{CertFile: clientFile}, ""},
		{right, messaging.Settings{CAFile: rightCA}, "tls:"},
		{right, messaging.Settings{CertFile: clientFile, CAFile: misnamedCA}, "unknown authority"},
		{right, messaging.Settings{CertFile: clientFile, TLSMinimumVersion: "1.3"}, "protocol version"},
		{misnamed, messaging.Settings{CertFile: clientFile, CAFile: misnamedCA}, ""},
		{misnamed, messaging.Settings{CertFile: clientFile, CAFile: misnamedCA, VerifyHostname: true}, "hostname_verification"},
	} {
		options := r.options(c.address)
		options.Settings, options.SSL = c.settings, true
		report, err := messaging.Check(t.Context(), options)
		if c.refusal != "" {
			require.ErrorContains(t, err, c.refusal)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, c.settings.CAFile == "", report.Unverified)
		berth := r.serve(options, r.recorder().handle)
		assert.Equal(t, "berth", r.must("call", nil))
		berth.stop()
	}
}

func TestACallInProgressIsAnsweredThroughTheNextBroker(t *testing.T) {
	r := newRig(t, "")
	first, second, c := r.proxy(nil), r.proxy(nil), r.recorder()
	second.shut.Store(true)
	options := r.options(first.address, second.address)
	report, err := messaging.Check(t.Context(), options)
	require.NoError(t, err)
	assert.Equal(t, []string{first.address}, report.Reached)
	assert.Len(t, report.Unreached, 1)

	berth := r.serve(options, c.handle)
	slow := r.order("call", object{"method": "slow"})
	take(r, c.seen)
	first.shut.Store(true)
	require.True(t, first.cut())
	r.await("the loss is seen", func() bool { return !berth.Connected() })
	c.release()
	r.must("fanout", object{"method": "meanwhile"})
	second.shut.Store(false)
	assert.Equal(t, "berth", take(r, slow).Result)
	assert.Equal(t, "meanwhile", take(r, c.seen).Method)
	r.must("call", nil)
	r.assertSettled(berth)
	assert.Len(t, c.seen, 1, "the redelivered call is not handled again")
}

func TestAReplyThatIsLostWithTheConnectionIsSentAgain(t *testing.T) {
	r := newRig(t, "kombu_missing_consumer_retry_timeout=1")
	p, c := r.proxy(nil), r.recorder()
	berth := r.serve(r.options(p.address), c.handle)
	slow := r.order("call", object{"method": "slow"})
	take(r, c.seen)
	p.deaf.Store(true)
	c.release()
	r.awaitLog("a reply was not delivered") // Only the redelivery can send it now.
	assert.Contains(t, p.discarded.String(), `\"result\":\"berth\"`)
	p.cut()
	p.deaf.Store(false)
	assert.Equal(t, "berth", take(r, slow).Result)
	r.assertSettled(berth)
	assert.Empty(t, c.seen)
}

func TestTheCallOfADeadReplicaGoesToAnother(t *testing.T) {
	r := newRig(t, "kombu_missing_consumer_retry_timeout=1")
	p, dying, heir := r.proxy(nil), r.recorder(), r.recorder()
	r.serve(r.options(p.address), dying.handle)
	slow := r.order("call", object{"method": "slow"})
	id := take(r, dying.seen).ID
	heir.release()
	r.serve(r.options(), heir.handle)
	p.shut.Store(true)
	p.cut()
	m := take(r, heir.seen)
	assert.Equal(t, id, m.ID)
	assert.True(t, m.Redelivered)
	assert.Equal(t, "berth", take(r, slow).Result)
}

func TestHeartbeatsKeepAnIdleConnectionAndEndASilentOne(t *testing.T) {
	r := newRig(t, "")
	p := r.proxy(nil)
	options := r.options(p.address)
	options.HeartbeatTimeout = 2 * time.Second
	berth := r.serve(options, r.recorder().handle)
	time.Sleep(5 * time.Second)
	assert.NotContains(t, r.log.String(), "lost the connection")
	p.mute.Store(true)
	r.await("the silence is noticed", func() bool { return !berth.Connected() })
	p.mute.Store(false)
	assert.Equal(t, "berth", r.must("call", nil))
}

func TestADeletedQueueIsDeclaredAgain(t *testing.T) {
	r := newRig(t, "")
	r.serve(r.options(), r.recorder().handle)
	_, err := r.channel().QueueDelete(r.topic, false, false, false)
	require.NoError(t, err)
	r.await("it listens again", func() bool { return strings.Count(r.log.String(), "listening on") == 2 })
	assert.Equal(t, "berth", r.must("call", nil))
}

func TestAStreamIsResumedWhereItWasLeft(t *testing.T) {
	r := newRig(t, stream)
	r.needTransientQuorum()
	earlier := r.serve(r.options(), r.recorder().handle)
	r.must("fanout", object{"method": "stale"})
	earlier.stop()
	time.Sleep(time.Second) // A stream is searched by whole seconds.
	p, c := r.proxy(nil), r.recorder()
	berth := r.serve(r.options(p.address), c.handle)
	for _, method := range []string{"by time", "by offset"} {
		p.shut.Store(true)
		p.cut()
		r.await("the loss is seen", func() bool { return !berth.Connected() })
		r.must("fanout", object{"method": method})
		p.shut.Store(false)
		assert.Equal(t, method, take(r, c.seen).Method)
		r.await("it is connected", berth.Connected)
	}
}
