package novadb

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/berth/berth/internal/support/certs"
	"github.com/berth/berth/internal/support/texts"
)

const maxFileBytes = 4 << 20

// addOptionFile adds what read_default_file sets and the URL does not. Installers keep the TLS settings there.
func addOptionFile(query url.Values) error {
	if !query.Has("read_default_file") {
		return nil
	}
	text, err := texts.ReadFile(query.Get("read_default_file"), maxFileBytes)
	if err != nil {
		return fmt.Errorf("read_default_file: %w", err)
	}
	wanted, group := "["+cmp.Or(query.Get("read_default_group"), "client")+"]", ""
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, "=")
		if key = strings.ReplaceAll(strings.TrimSpace(key), "-", "_"); strings.HasPrefix(key, "[") {
			group = strings.TrimSpace(line)
		} else if group == wanted && !query.Has(key) {
			query.Set(key, strings.Trim(strings.TrimSpace(value), `"'`))
		}
	}
	return nil
}

// tlsConfig reads PyMySQL's parameters. As there, the server is verified if a CA is given or a parameter asks for it.
func tlsConfig(query url.Values, host string) (*tls.Config, error) {
	is := func(key string, otherwise bool) bool {
		if !query.Has(key) {
			return otherwise
		}
		on, err := texts.Bool(query.Get(key))
		return on || err != nil && !strings.EqualFold(query.Get(key), "none") // Any other word is true to Python.
	}
	caFile, caPath, certFile := query.Get("ssl_ca"), query.Get("ssl_capath"), query.Get("ssl_cert")
	hasCA := caFile != "" || caPath != ""
	checkName := is("ssl_verify_identity", is("ssl_check_hostname", hasCA))
	checkChain := hasCA || checkName || is("ssl_verify_cert", false)
	if is("ssl_disabled", false) || !checkChain && certFile == "" && !query.Has("ssl_cipher") && !is("ssl", false) {
		return nil, nil
	}
	config := &tls.Config{ServerName: host, InsecureSkipVerify: !checkName}
	if hasCA {
		var files []string
		if caPath != "" {
			files, _ = filepath.Glob(filepath.Join(caPath, "*"))
		}
		config.RootCAs = x509.NewCertPool()
		found := false
		for _, file := range append(files, caFile) {
			pem, _ := texts.ReadFile(file, maxFileBytes) // A directory of authorities may hold other things too.
			found = config.RootCAs.AppendCertsFromPEM(pem) || found
		}
		if !found {
			return nil, fmt.Errorf("no certificate can be read from %s", cmp.Or(caFile, caPath))
		}
	}
	if checkChain && !checkName {
		config.VerifyConnection = certs.VerifyChain(config.RootCAs)
	}
	if certFile != "" {
		pair, err := tls.LoadX509KeyPair(certFile, cmp.Or(query.Get("ssl_key"), certFile))
		if err != nil {
			return nil, fmt.Errorf("ssl_cert and ssl_key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
