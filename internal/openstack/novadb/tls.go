package novadb

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// addOptionFile adds what read_default_file sets and the URL does not. Installers keep the TLS settings there.
func addOptionFile(query url.Values) error {
	if !query.Has("read_default_file") {
		return nil
	}
	text, err := os.ReadFile(query.Get("read_default_file"))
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
		return !slices.Contains([]string{"0", "false", "no", "off", "none"}, strings.ToLower(query.Get(key)))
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
			pem, _ := os.ReadFile(file)
			found = config.RootCAs.AppendCertsFromPEM(pem) || found
		}
		if !found {
			return nil, fmt.Errorf("no certificate can be read from %s", cmp.Or(caFile, caPath))
		}
	}
	if checkChain && !checkName {
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state, config.RootCAs) }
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

func verifyChain(state tls.ConnectionState, roots *x509.CertPool) error {
	if len(state.PeerCertificates) == 0 {
		return errors.New("the server showed no certificate")
	}
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range state.PeerCertificates[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := state.PeerCertificates[0].Verify(options)
	return err
}
