package novadb

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/berth/berth/internal/support/texts"
)

// urlParts splits a URL as SQLAlchemy does, so that a password may hold any character but @ unquoted.
var urlParts = regexp.MustCompile(`^(?P<scheme>[\w+]+)://(?:(?P<username>[^:/]*)(?::(?P<password>[^@]*))?@)?` +
	`(?:\[(?P<hostname>[^/?]+)\]|(?P<hostname>[^/:?@]*))(?::(?P<port>\d*))?(?:/(?P<path>[^?]*))?(?:\?(?P<query>.*))?$`)

// splitURL returns the parts, still quoted, by the names that templates use. Its error quotes nothing.
func splitURL(address string) (map[string]string, error) {
	found := urlParts.FindStringSubmatch(address)
	if found == nil {
		return nil, errors.New("it is not of the form mysql+pymysql://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	parts := map[string]string{"fragment": ""}
	for i, name := range urlParts.SubexpNames()[1:] {
		parts[name] = cmp.Or(parts[name], found[i+1])
	}
	return parts, nil
}

var placeholder = regexp.MustCompile(`\{\{|\}\}|\{\w+\}`)

// fillTemplate completes a cell's address from the parts of main.
// As in Nova, one that cannot be completed is taken as it is.
func fillTemplate(template, main string) string {
	parts, err := splitURL(main)
	whole := err == nil
	filled := placeholder.ReplaceAllStringFunc(template, func(field string) string {
		if len(field) == 2 {
			return field[:1]
		}
		value, known := parts[field[1:len(field)-1]]
		whole = whole && known
		return value
	})
	if !whole {
		return template
	}
	return filled
}

// parseURL turns a SQLAlchemy URL into the driver's settings. Parameters that only tune Python's side are ignored.
func parseURL(address string) (*mysql.Config, error) {
	parts, err := splitURL(address)
	if err != nil {
		return nil, err
	}
	if dialect, _, _ := strings.Cut(parts["scheme"], "+"); dialect != "mysql" && dialect != "mariadb" {
		return nil, fmt.Errorf("only MySQL and MariaDB can be read, and this is %.20s", dialect)
	}
	query, err := url.ParseQuery(parts["query"])
	if err != nil {
		return nil, errors.New("its parameters are not quoted properly")
	}
	if err := addOptionFile(query); err != nil {
		return nil, err
	}
	config := mysql.NewConfig()
	config.User = cmp.Or(texts.Unquote(parts["username"]), query.Get("user"))
	config.Passwd = cmp.Or(texts.Unquote(parts["password"]), query.Get("password"))
	if config.DBName = texts.Unquote(parts["path"]); config.DBName == "" {
		return nil, errors.New("it names no database")
	}
	host := cmp.Or(parts["hostname"], query.Get("host"), "localhost")
	port := cmp.Or(parts["port"], query.Get("port"), "3306")
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, errors.New("its port is not a number up to 65535")
	}
	config.Net, config.Addr = "tcp", net.JoinHostPort(host, port)
	if socket := cmp.Or(query.Get("unix_socket"), query.Get("socket")); socket != "" {
		config.Net, config.Addr = "unix", socket
	}
	config.TLS, err = tlsConfig(query, host)
	return config, err
}
