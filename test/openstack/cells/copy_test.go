//go:build openstack

package cells_test

import (
	"bytes"
	"crypto/x509"
	"database/sql"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/openstack/novadb"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

// readerPassword needs quoting in a URL.
const readerPassword = "p@ss/w:rd?#%"

// mariadb is a server, and an account that may write to it.
type mariadb struct {
	t                *testing.T
	db               *sql.DB
	account, address string
}

func connect(t *testing.T, account, address string) mariadb {
	db, err := sql.Open("mysql", fmt.Sprintf("%s@tcp(%s)/?interpolateParams=true&multiStatements=true", account, address))
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return mariadb{t, db, account, address}
}

func labDatabase(t *testing.T) mariadb {
	cloudtest.NeedLab(t, "it reads Nova's databases")
	conf, err := os.ReadFile(filepath.Join(filepath.Dir(cloudtest.CloudsYAML()), "nova.conf"))
	require.NoError(t, err)
	found := regexp.MustCompile(`mysql\+pymysql://(.+)@([^/]+)`).FindStringSubmatch(string(conf))
	require.NotNil(t, found)
	return connect(t, found[1], found[2])
}

func (m mariadb) url(database string) string {
	return fmt.Sprintf("mysql+pymysql://%s@%s/%s", m.account, m.address, database)
}

func (m mariadb) exec(statement string, args ...any) {
	m.t.Helper()
	_, err := m.db.Exec(statement, args...)
	require.NoError(m.t, err, "%.200s", statement)
}

func (m mariadb) value(query string, args ...any) (text string) {
	m.t.Helper()
	require.NoError(m.t, m.db.QueryRow(query, args...).Scan(&text), query)
	return text
}

func output(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	var complaints bytes.Buffer
	command := exec.Command(program, args...)
	command.Stderr = &complaints
	out, err := command.Output()
	require.NoError(t, err, "%s: %s", program, &complaints)
	return out
}

// copied is a MariaDB of the test's own. It has the lab's tables, with its cells and hosts, to change at
// will, and an account with only the grants of the manual, which the lab's account may not give.
type copied struct {
	mariadb
	// dir has its socket and its certificate.
	dir string
}

func startCopy(t *testing.T) *copied {
	lab, dir, address := labDatabase(t), t.TempDir(), berthtest.FreeAddr(t)
	issuer := httptest.NewTLSServer(nil) // Its certificate is for 127.0.0.1.
	issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	me, err := user.Current()
	require.NoError(t, err)
	_, port, _ := net.SplitHostPort(address)
	for name, text := range map[string][]byte{
		"cert.pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}),
		"key.pem":  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		"init.sql": []byte("CREATE USER own@'%' IDENTIFIED BY 'own';\nGRANT ALL ON *.* TO own@'%' WITH GRANT OPTION;\n"),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	common := []string{"--no-defaults", "--user=" + me.Username, "--datadir=" + dir + "/data", "--skip-name-resolve",
		"--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0", "--innodb-file-per-table=OFF"}
	output(t, "mariadb-install-db", append(common, "--skip-test-db")...)
	server := exec.Command("/usr/sbin/mariadbd", append(common, "--bind-address=127.0.0.1", "--port="+port,
		"--socket="+dir+"/socket", "--init-file="+dir+"/init.sql", "--ssl-cert="+dir+"/cert.pem", "--ssl-key="+dir+"/key.pem")...)
	server.SysProcAttr = berthtest.DieWithParent()
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Process.Kill(); _ = server.Wait() })
	c := &copied{connect(t, "own:own", address), dir}
	berthtest.Eventually(t, "MariaDB answers", c.db.Ping)

	c.exec("CREATE USER berth@'%' IDENTIFIED BY ?", readerPassword)
	c.copy(lab, "nova_api", "nova_api", "cell_mappings", "host_mappings")
	c.copy(lab, "nova", "nova", "compute_nodes", "services")
	c.copy(lab, "nova_cell2", "nova", "compute_nodes", "services")
	c.exec("UPDATE nova_api.cell_mappings SET database_connection = " +
		"CONCAT('{scheme}://{username}:{password}@{hostname}:{port}/', SUBSTRING_INDEX(database_connection, '/', -1))")
	return c
}

// copy makes the tables that the manual grants in a database of that kind, and fills some.
func (c *copied) copy(lab mariadb, database, kind string, filled ...string) {
	manual, err := os.ReadFile(filepath.Join(berthtest.Root(c.t), "docs", "host-state.md"))
	require.NoError(c.t, err)
	c.exec("CREATE DATABASE " + database)
	for _, found := range regexp.MustCompile(`GRANT SELECT ON `+kind+`\.(\w+)`).FindAllStringSubmatch(string(manual), -1) {
		var name, create string
		require.NoError(c.t, lab.db.QueryRow("SHOW CREATE TABLE "+database+"."+found[1]).Scan(&name, &create))
		c.exec(fmt.Sprintf("USE %s; SET foreign_key_checks = 0; %s; GRANT SELECT ON %s TO berth", database, create, name))
	}
	for _, table := range filled {
		rows, err := lab.db.Query("SELECT * FROM " + database + "." + table)
		require.NoError(c.t, err)
		columns, _ := rows.Columns()
		for rows.Next() {
			var values []any
			for range columns {
				values = append(values, new(sql.NullString))
			}
			require.NoError(c.t, rows.Scan(values...))
			c.exec("INSERT INTO "+database+"."+table+" VALUES (?"+strings.Repeat(",?", len(values)-1)+")", values...)
		}
		require.NoError(c.t, rows.Err())
	}
}

// in gives the copy to a subtest.
func (c copied) in(t *testing.T) *copied {
	c.t = t
	return &c
}

func readerURL(address, database string) string {
	return fmt.Sprintf("mysql+pymysql://%s@%s/%s", url.UserPassword("berth", readerPassword), address, database)
}

// readOnly has no address at which anything can be written.
func (c *copied) readOnly() novadb.Options {
	return novadb.Options{
		ReadOnlyAPI: readerURL(c.address, "nova_api"), ServiceDownTime: 10 * time.Minute,
		ReadOnlyCells: map[string]string{"cell1": readerURL(c.address, "nova"), "cell2": readerURL(c.address, "nova_cell2")},
	}
}

func (c *copied) writable() novadb.Options {
	options := c.readOnly()
	options.API, options.Main = c.url("nova_api"), c.url("nova")
	return options
}

// addProvider adds one to Placement, and sets its parts in order, each as {name: value}.
func addProvider(t *testing.T, parts ...object) string {
	id := uuid.NewString()
	placement := cloudtest.SignIn(t, "admin").Placement.With("OpenStack-API-Version", "placement 1.36")
	placement.Must(t, http.MethodPost, "/resource_providers", object{"uuid": id, "name": "berth-test-" + id}, nil)
	t.Cleanup(func() { placement.Must(t, http.MethodDelete, "/resource_providers/"+id, nil, nil) })
	for generation, part := range parts {
		for name, value := range part {
			placement.Must(t, http.MethodPut, "/resource_providers/"+id+"/"+name,
				object{name: value, "resource_provider_generation": generation}, nil)
		}
	}
	return id
}

// addNode adds an unmapped node, with a provider.
func (c *copied) addNode(host, name, hypervisor string, parts ...object) {
	id := addProvider(c.t, parts...)
	c.exec(`INSERT INTO nova.compute_nodes (uuid, host, hypervisor_hostname, hypervisor_type, hypervisor_version,
		vcpus, memory_mb, local_gb, vcpus_used, memory_mb_used, local_gb_used, free_disk_gb, cpu_info, deleted, mapped)
		VALUES (?, ?, ?, ?, 1, 0, 0, 0, 0, 0, 0, 0, '', 0, 0)`, id, host, name, hypervisor)
	c.exec("INSERT IGNORE INTO nova.services (created_at, host, `binary`, report_count, deleted) "+
		"VALUES (UTC_TIMESTAMP(), ?, 'nova-compute', 0, 0)", host)
}

// proxy forwards to MariaDB on loopback. While hold is locked it passes nothing on, as a lost machine does.
func (c *copied) proxy(hold *sync.RWMutex) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(c.t, err)
	c.t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", c.address)
			if err != nil {
				client.Close()
				continue
			}
			go func() { _, _ = io.Copy(server, client); server.Close() }()
			go func() { _, _ = io.Copy(heldWriter{client, hold}, server); client.Close() }()
		}
	}()
	return listener.Addr().String()
}

type heldWriter struct {
	io.Writer
	hold *sync.RWMutex
}

func (w heldWriter) Write(data []byte) (int, error) {
	w.hold.RLock()
	defer w.hold.RUnlock()
	return w.Writer.Write(data)
}
