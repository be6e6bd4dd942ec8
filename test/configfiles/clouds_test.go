//go:build parity

// Package configfiles compares Berth's reading of clouds.yaml and nova.conf with that of OpenStack's own
// code, in the release that LAB_RELEASE names.
package configfiles

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/test/parity"
)

// meaning is what a program makes of its settings.
type meaning struct {
	// Token repeats the login that asked for it.
	Token                        string
	Endpoints                    map[openstack.Service]string
	Insecure, OwnCA, Certificate bool
	Refusal                      string
}

// setup is a working directory, which is also the home, and an environment.
type setup struct {
	Dir       string
	Variables map[string]string
}

func TestCloudsYAMLMeansWhatItMeansToTheClient(t *testing.T) {
	fill := strings.NewReplacer("$URL", keystone(t), "$PEM", certificateAndKey(t))
	names := slices.Sorted(maps.Keys(forms))
	var setups []setup
	for _, name := range names {
		setups = append(setups, forms[name].write(t, fill))
	}
	var client []meaning
	parity.Ask(t, setups, &client, "client.py")
	require.Len(t, client, len(names))

	for i, name := range names {
		t.Run(name, func(t *testing.T) {
			if os.Getenv("LAB_RELEASE") == "zed" && slices.Contains(changedSinceZed, name) {
				t.Skip("Berth follows the current client")
			}
			berth, err := setups[i].meaningToBerth(t)
			if strings.HasPrefix(name, "refused") {
				assert.NotEmpty(t, client[i].Refusal)
				assert.Error(t, err)
				return
			}
			require.Empty(t, client[i].Refusal)
			require.NoError(t, err)
			assert.Equal(t, client[i], berth)
		})
	}
}

func (f form) write(t *testing.T, fill *strings.Replacer) setup {
	s := setup{Dir: t.TempDir()}
	s.Variables = map[string]string{"HOME": s.Dir, "OS_CLOUD": "c"}
	for variable := range strings.FieldsSeq(strings.ReplaceAll(fill.Replace(f.variables), "$HOME", s.Dir)) {
		name, value, _ := strings.Cut(variable, "=")
		if s.Variables[name] = value; value == "" {
			delete(s.Variables, name)
		}
	}
	files := map[string]string{"tls.pem": "$PEM"}
	if f.entry != "" {
		files["clouds.yaml"] = cloud(f.entry)
	}
	maps.Copy(files, f.files)
	for name, text := range files {
		path := filepath.Join(s.Dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(fill.Replace(text)), 0o600))
	}
	return s
}

func (s setup) meaningToBerth(t *testing.T) (m meaning, _ error) {
	t.Chdir(s.Dir)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OS_") || strings.HasPrefix(name, "XDG_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range s.Variables {
		t.Setenv(name, value)
	}
	creds, err := openstack.LoadCredentials("")
	if err != nil {
		return m, err
	}
	session, err := openstack.New(creds, openstack.Options{})
	require.NoError(t, err)
	defer session.Close()
	m = meaning{
		Endpoints: map[openstack.Service]string{},
		Insecure:  creds.TLS.InsecureSkipVerify, OwnCA: creds.TLS.RootCAs != nil, Certificate: creds.TLS.Certificates != nil,
	}
	for _, service := range []openstack.Service{
		openstack.Nova, openstack.Placement, openstack.Cinder, openstack.Glance, openstack.Neutron,
	} {
		client, err := session.Client(t.Context(), service)
		if err != nil {
			return m, err
		}
		m.Endpoints[service] = strings.TrimSuffix(client.Endpoint, "/")
	}
	m.Token, err = session.Token(t.Context())
	return m, err
}

type object = map[string]any

// keystone admits everyone. Each address in its catalog is different, and none is called.
func keystone(t *testing.T) string {
	var catalog []object
	for _, service := range [][2]string{
		{"compute", "nova"}, {"compute", "berth"}, {"compute_next", "next"}, {"placement", "placement"},
		{"volumev3", "cinder"}, {"image", "glance"}, {"network", "neutron"},
	} {
		var endpoints []object
		for _, region := range []string{"R0", "R1", "R2"} {
			for _, face := range []string{"internal", "public", "admin"} {
				if region != "R2" || face == "public" {
					address := fmt.Sprintf("http://%s.invalid/%s/%s/v9", service[1], region, face)
					endpoints = append(endpoints, object{"region": region, "region_id": region, "interface": face, "url": address})
				}
			}
		}
		catalog = append(catalog, object{"type": service[0], "name": service[1], "endpoints": endpoints})
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Method == http.MethodGet {
			self := "http://" + r.Host + strings.TrimSuffix(strings.TrimSuffix(r.URL.Path, "/"), "/v3") + "/v3/"
			assert.NoError(t, json.NewEncoder(w).Encode(object{"version": object{
				"id": "v3.14", "status": "stable", "links": []object{{"rel": "self", "href": self}},
			}}))
			return
		}
		var login object
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&login))
		w.Header().Set("X-Subject-Token", fmt.Sprintf("%s %+q", r.URL.Path, login))
		w.WriteHeader(http.StatusCreated)
		assert.NoError(t, json.NewEncoder(w).Encode(object{"token": object{
			"methods": []string{"password"}, "expires_at": time.Now().Add(time.Hour),
			"project": object{"id": "own"}, "catalog": catalog,
		}}))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func certificateAndKey(t *testing.T) string {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}
