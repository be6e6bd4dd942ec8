package messaging

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/berth/berth/internal/support/certs"
)

const (
	loginTimeout = 10 * time.Second
	// declareTimeout allows for the election that a new quorum queue holds.
	declareTimeout = 30 * time.Second
	writeTimeout   = 20 * time.Second
	closeTimeout   = 2 * time.Second
)

var tlsVersions = map[string]uint16{"": 0, "1.2": tls.VersionTLS12, "1.3": tls.VersionTLS13}

// connection is a login at one broker.
type connection struct {
	*amqp.Connection
	socket net.Conn
}

// deadlineConn keeps a broker that has stopped reading from holding a writer for ever.
type deadlineConn struct{ net.Conn }

func (c deadlineConn) Write(data []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}

func (o *Options) dial(ctx context.Context, b broker) (*connection, error) {
	secure, err := o.tlsConfig(b.host) // Read each time, so that renewed files count.
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", b.address()) // Go sets TCP_NODELAY.
	if err != nil {
		return nil, err
	}
	c := &connection{socket: socket}
	defer context.AfterFunc(ctx, c.abort)()
	var stream net.Conn = deadlineConn{socket}
	if secure != nil {
		client := tls.Client(stream, secure)
		stream, err = client, client.Handshake()
	}
	if err == nil {
		c.Connection, err = amqp.Open(stream, amqp.Config{
			SASL: []amqp.Authentication{o.login(b)}, Vhost: b.vhost, Heartbeat: o.HeartbeatTimeout, Locale: "en_US",
			Properties: amqp.Table{"product": "Berth", "connection_name": "berth:" + o.Server},
		})
	}
	if err == nil {
		return c, nil
	}
	c.abort()
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return nil, fmt.Errorf("%w; fix the certificate, or set ssl_enforce_hostname_verification = false", err)
	}
	return nil, fmt.Errorf("logging in: %w", cmp.Or(ctx.Err(), err))
}

// abort ends the connection at once, and with it every request that waits for the broker.
func (c *connection) abort() { _ = c.socket.Close() }

// abortAfter aborts the connection when the time is up or ctx ends, unless the result is called first.
func (c *connection) abortAfter(ctx context.Context, limit time.Duration) (done func()) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	stop := context.AfterFunc(ctx, c.abort)
	return func() { stop(); cancel() }
}

func (c *connection) close() {
	defer c.abortAfter(context.Background(), closeTimeout)()
	_ = c.Close() // It may be lost already.
	c.abort()
}

// withChannel gives a request a channel of its own, since a refusal closes the channel.
func (c *connection) withChannel(request func(*amqp.Channel) error) error {
	channel, err := c.Channel()
	if err != nil {
		return err
	}
	defer channel.Close()
	return request(channel)
}

func (s *Settings) login(b broker) amqp.Authentication {
	switch s.LoginMethod {
	case "plain":
		return &amqp.PlainAuth{Username: b.user, Password: b.password}
	case "amqplain":
		return &amqp.AMQPlainAuth{Username: b.user, Password: b.password}
	case "external":
		return &amqp.ExternalAuth{}
	}
	return nil
}

// unverified reports TLS that takes any certificate, as oslo's does without authorities.
func (s *Settings) unverified() bool { return s.SSL && s.CAFile == "" }

// tlsConfig is nil without TLS.
func (s *Settings) tlsConfig(host string) (*tls.Config, error) {
	if !s.SSL {
		return nil, nil
	}
	lowest, knownLowest := tlsVersions[s.TLSMinimumVersion]
	highest, knownHighest := tlsVersions[s.TLSMaximumVersion]
	if !knownLowest || !knownHighest || highest != 0 && highest < lowest {
		return nil, errors.New("tls_minimum_version and tls_maximum_version must be 1.2 or 1.3, and in order")
	}
	config := &tls.Config{ServerName: host, MinVersion: lowest, MaxVersion: highest, InsecureSkipVerify: s.unverified()}
	if s.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(s.CertFile, cmp.Or(s.KeyFile, s.CertFile))
		if err != nil {
			return nil, fmt.Errorf("ssl_cert_file and ssl_key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if s.unverified() {
		return config, nil
	}
	var err error
	if config.RootCAs, err = certs.ReadPool(s.CAFile); err != nil {
		return nil, fmt.Errorf("ssl_ca_file: %w", err)
	}
	if !s.VerifyHostname {
		config.InsecureSkipVerify, config.VerifyConnection = true, certs.VerifyChain(config.RootCAs)
	}
	return config, nil
}
