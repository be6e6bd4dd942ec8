package novadb

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestURLsAreReadAsSQLAlchemyDoes(t *testing.T) {
	file := filepath.Join(t.TempDir(), "my.cnf")
	require.NoError(t, os.WriteFile(file, []byte("[other]\nport=1\n[client]\nssl=1\npassword = \"x\"\nuser=no\n"), 0o600))
	for address, want := range map[string]string{
		"mysql+pymysql://nova:a%40b@db/nova?charset=utf8&plugin=dbcounter": "nova a@b tcp db:3306 nova false",
		"mysql://nova:a/b#c?d:e%+@db:13306/nova":                           "nova a/b#c?d:e%+ tcp db:13306 nova false",
		"mariadb+pymysql://nova@[::1]:1/no%20va":                           "nova  tcp [::1]:1 no va false",
		"mysql://nova:x@/nova?unix_socket=%2Frun%2Fdb":                     "nova x unix /run/db nova false",
		"mysql://nova:x@db/nova?ssl_verify_cert=True":                      "nova x tcp db:3306 nova true",
		"mysql://nova:x@db/nova?ssl_verify_cert=True&ssl_disabled=true":    "nova x tcp db:3306 nova false",
		"mysql://nova@db/nova?read_default_file=" + file:                   "nova x tcp db:3306 nova true",
	} {
		c, err := parseURL(address)
		require.NoError(t, err, address)
		assert.Equal(t, want, fmt.Sprintf("%s %s %s %s %s %t", c.User, c.Passwd, c.Net, c.Addr, c.DBName, c.TLS != nil))
	}
}

func TestOpenRefusesAnAddressWithoutShowingIt(t *testing.T) {
	for address, want := range map[string]string{
		"":                                     "is not set",
		"postgresql+psycopg2://u:secret@db/n":  "only MySQL and MariaDB can be read, and this is postgresql",
		"sqlite:////secret.db":                 "only MySQL",
		"u:secret@db/nova":                     "not of the form",
		"mysql://u:secret@secret@db/nova":      "not of the form",
		"mysql://u:secret@db":                  "names no database",
		"mysql://u:secret@db:99999/n":          "port",
		"mysql://u@db/n?password=secret%zz":    "not quoted",
		"mysql://u:secret@db/n?ssl_ca=/none":   "no certificate can be read from /none",
		"mysql://u:secret@db/n?ssl_cert=/none": "ssl_cert",
	} {
		_, err := Open(Options{API: address})
		require.ErrorContains(t, err, want, address)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestTemplatesAreFilledFromTheMainAddress(t *testing.T) {
	const main = "mysql+pymysql://nova:a%40b@db:3306/nova?charset=utf8"
	for template, want := range map[string]string{
		"{scheme}://{username}:{password}@{hostname}:{port}/{path}_cell1?{query}": "mysql+pymysql://nova:a%40b@db:3306/" +
			"nova_cell1?charset=utf8",
		"mysql://u:{{x}}@{hostname}/n":    "mysql://u:{x}@db/n",
		"mysql://u:{secret}@{hostname}/n": "mysql://u:{secret}@{hostname}/n",
	} {
		assert.Equal(t, want, fillTemplate(template, main))
	}
}
