//go:build install

package install

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	archive = `"$CHECKOUT"/dist/berth_*_linux_` + runtime.GOARCH + ".tar.gz"
	deb     = `"$CHECKOUT"/dist/berth_*_` + runtime.GOARCH + ".deb"
	unit    = "/lib/systemd/system/berth.service"
)

func (s *shell) version(t *testing.T, program string) string {
	return s.run(t, program+" version | cut -d' ' -f2")
}

func TestArchive(t *testing.T) {
	s := newShell(t)
	assert.Contains(t, s.run(t, `cd "$CHECKOUT/dist" && sha256sum --check SHA256SUMS`), runtime.GOARCH+".tar.gz: OK")
	s.run(t, "tar -x --strip-components=1 -f "+archive)

	program, err := elf.Open(filepath.Join(s.dir, "berth"))
	require.NoError(t, err)
	defer program.Close()
	assert.Nil(t, program.Section(".interp"), "it is static")
	assert.Contains(t, s.run(t, "echo "+archive), "berth_"+s.version(t, "./berth")[1:]+"_linux")
	s.tryDemo(t, "./berth serve")
}

func TestDebianPackage(t *testing.T) {
	require.Zero(t, os.Geteuid(), "installing needs root")
	s := newShell(t)
	require.Empty(t, s.run(t, "set +e; getent passwd berth; getent group berth; ls -d /usr/bin/berth /etc/{,default/}berth /var/lib/berth; true"),
		"this test removes Berth, so it needs a machine without one")
	t.Cleanup(func() { s.run(t, "dpkg --purge berth; rm -rf /var/lib/berth; userdel berth") })

	s.run(t, "dpkg --install "+deb)
	assert.Empty(t, s.run(t, "dpkg --verify berth"))
	assert.Equal(t, s.version(t, `"$CHECKOUT/bin/berth"`), s.version(t, "/usr/bin/berth"))
	s.tryDemo(t, "/usr/bin/berth serve")
	assert.Contains(t, s.run(t, "source /usr/share/bash-completion/completions/berth; complete -p berth"), "__start_berth")

	assert.Empty(t, s.run(t, "systemd-analyze verify "+unit+" 2>&1"))
	s.run(t, "systemd-analyze security --offline=true --threshold=20 "+unit)

	// What systemd would do, but for the sandbox.
	s.run(t, `install -d -m700 -o berth -g berth /var/lib/berth
		echo 'OPTIONS="--inventory /usr/share/doc/berth/etc/demo-cloud.yaml"' >>/etc/default/berth`)
	s.run(t, `grep -q ^User=berth$ `+unit)
	s.tryDemo(t, `cd /; export "$(sed -n s/^Environment=//p `+unit+`)"; source /etc/default/berth
		eval "exec setpriv --reuid=berth --regid=berth --init-groups --no-new-privs $(sed -n s/^ExecStart=//p `+unit+`)"`)

	s.run(t, "echo '# Edited.' >>/etc/berth/berth.yaml; dpkg --install "+deb+"; dpkg --remove berth")
	assert.Equal(t, "# Edited.", s.run(t, "tail -1 /etc/berth/berth.yaml"), "only a purge removes settings")
	s.run(t, "dpkg --purge berth")
	for _, path := range []string{"/usr/bin/berth", "/etc/berth/berth.yaml", "/etc/default/berth", unit} {
		assert.NoFileExists(t, path)
	}
	assert.FileExists(t, "/var/lib/berth/berth.db")
}

func TestBuildFromAGitURL(t *testing.T) {
	s := newShell(t)
	s.run(t, `git clone -q "file://$CHECKOUT" clone && make -C clone build && cp clone/bin/berth .`)
	assert.Equal(t, s.run(t, "clone/packaging/version"), s.version(t, "./berth"))
	s.run(t, "rm -rf clone")
	s.tryDemo(t, "./berth serve")
}

func TestVersionOfACheckout(t *testing.T) {
	s := newShell(t)
	const commit = `GIT_COMMITTER_DATE='2026-01-02T04:04:05+01:00' git -c user.name=test -c user.email=test@example.org commit -q --allow-empty -m Test`
	for _, step := range []struct{ change, want string }{
		{`cp -R "$CHECKOUT/packaging" .`, `^$`},
		{"git init -q; git add .; " + commit, `^v0\.0\.0\+20260102030405\.[0-9a-f]{12}$`},
		{"git tag v1.2.0", `^v1\.2\.0$`},
		{commit, `^v1\.2\.0\+20260102030405\.[0-9a-f]{12}$`},
		{"git tag v1.3.0; echo >>packaging/dist", `^v1\.3\.0\+.*\.dirty$`},
	} {
		assert.Regexp(t, step.want, s.run(t, step.change+"; packaging/version"), step.change)
	}
}
