package config

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const secret = "hunter2"

// everythingShown is all that a command could print or log after loading a file.
func everythingShown(t *testing.T, name, text string) string {
	c, warnings, err := Load(write(t, name, text), nil)
	if err != nil {
		return err.Error()
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%v %v %+v", warnings, c.Effective(), c)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "config", c)
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "config", c)
	return out.String()
}

func TestSecretsAreNeverShown(t *testing.T) {
	const nova = "[DEFAULT]\ntransport_url = rabbit://nova:SECRET@mq/\n[placement]\npassword = SECRET\n"
	for name, texts := range map[string][]string{
		"a.conf": {
			nova, nova + "SECRET", nova + "\n SECRET", nova + "[SECRET", "password = SECRET",
			nova + "[server]\ntoken = SECRET", nova + "[server]\ntoken = a$SECRET", nova + "[server]\ntoken = a\n SECRET",
			nova + "[server]\nlisten = ${placement.password}",
			nova + "[source]\nos_cloud = ${placement.password}",
			nova + "[source]\nos_cloud = $transport_url",
			nova + "[filter_scheduler]\navailable_filters = ${placement.password}\navailable_filters = A",
			"[filter_scheduler]\nenabled_filters = A,\n password = SECRET",
			"[scheduler]\nmax_attempts = 3\n password = SECRET",
			"[plugin_options]\nx = SECRET",
			"[boot_api]\nnova_url = https://u:SECRET@nova/", "[boot_api]\nnova_url = https://nova/?k=SECRET",
			"[boot_api]\nnova_url = ftp://u:SECRET@nova/", "[boot_api]\nnova_url = https://u:a$SECRET@nova/",
			"[store]\netcd_endpoints = https://u:SECRET@a:1,u:SECRET@b:2",
		},
		"a.yaml": {
			nova, "server: {token: SECRET}", "server: {token: *SECRET}", "server: {token: [SECRET]}", "server:\n  token: !SECRET",
			"server: {token:SECRET}", "server:\n  token: \"SECRET", "plugin_options: {x: SECRET}",
		},
	} {
		for _, text := range texts {
			assert.NotContains(t, everythingShown(t, name, strings.ReplaceAll(text, "SECRET", secret)), secret, text)
		}
	}
}

func TestOutputGivesValuesAndOrigins(t *testing.T) {
	c := mustLoad(t, "a.yaml", "server: {token: x}\nboot_api: {nova_url: 'https://u:p@nova/v2.1'}\nclaims: {ttl: 90}")
	assert.Subset(t, strings.Split(c.String(), "\n"), []string{
		"cpu_allocation_ratio = 4", "server.token = <redacted>  (a.yaml:1)",
		"boot_api.nova_url = https://<redacted>@nova/v2.1  (a.yaml:2)", "claims.ttl = 1m30s  (a.yaml:3)",
	})
	assert.Equal(t, "x", c.Server.Token)
}
