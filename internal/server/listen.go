package server

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler/claims"
)

const (
	headerTimeout  = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
	// answerGrace lets a request that ran out of time still be told so.
	answerGrace = 5 * time.Second
)

// listenAddress resolves the address once, so that the one checked is the one bound.
func listenAddress(cfg *config.Config) (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", cfg.Server.Listen)
	if err != nil {
		return nil, badSetting(cfg, "server.listen", "%w", err)
	}
	if !address.IP.IsLoopback() && cfg.Server.Token == "" && kindOf(cfg) != fromOpenStack {
		return nil, badSetting(cfg, "server.listen", "%s is not a loopback address, so callers need a token: "+
			"set server.token or BERTH_SERVER_TOKEN", cfg.Server.Listen)
	}
	return address, nil
}

// loadCertificate returns nil if TLS is off.
func loadCertificate(cfg *config.Config) (*tls.Certificate, error) {
	if cfg.Server.TLSCertFile == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(cfg.Server.TLSCertFile, cfg.Server.TLSKeyFile)
	if err != nil {
		return nil, BadInput(fmt.Errorf("%s: server.tls_cert_file and tls_key_file: %w",
			cfg.Origin("server.tls_cert_file"), err))
	}
	return &pair, nil
}

// listener is the HTTP server and its socket.
type listener struct {
	*http.Server
	socket      net.Listener
	certificate atomic.Pointer[tls.Certificate]
	// toReplicas trusts that certificate.
	toReplicas replicaTransport
}

func (l *listener) setCertificate(certificate *tls.Certificate) {
	l.certificate.Store(certificate)
	l.toReplicas.trust(certificate)
}

func listen(cfg *config.Config, log *slog.Logger) (*listener, error) {
	address, err := listenAddress(cfg)
	if err != nil {
		return nil, err
	}
	certificate, err := loadCertificate(cfg)
	if err != nil {
		return nil, err
	}
	timeout := cfg.Server.RequestTimeout
	l := &listener{Server: &http.Server{
		ReadHeaderTimeout: min(headerTimeout, timeout), ReadTimeout: timeout,
		// A claim that is being stored when the time is up is held, so its caller must still be told.
		WriteTimeout: timeout + claims.StoreTimeout + answerGrace,
		IdleTimeout:  idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}}
	l.toReplicas.advertisedURL = advertisedURL(cfg.Server)
	if l.setCertificate(certificate); certificate != nil {
		l.TLSConfig = &tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return l.certificate.Load(), nil },
		}
		if cfg.Extender.ClientCAFile != "" {
			l.TLSConfig.ClientAuth = tls.RequestClientCert // Only the extender's routes need one, and they check it.
		}
	} else if !address.IP.IsLoopback() {
		log.Warn("tokens will cross the network in the clear: set server.tls_cert_file and server.tls_key_file")
	}
	l.socket, err = net.ListenTCP("tcp", address)
	return l, err
}

func (l *listener) secure() bool { return l.certificate.Load() != nil }

func (l *listener) url() string {
	if l.secure() {
		return "https://" + l.socket.Addr().String()
	}
	return "http://" + l.socket.Addr().String()
}

// serve returns when the server is shut down or fails.
func (l *listener) serve() error {
	if l.secure() {
		return l.ServeTLS(l.socket, "", "")
	}
	return l.Serve(l.socket)
}
