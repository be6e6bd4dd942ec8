package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/certs"
	"github.com/berth/berth/internal/support/texts"
)

// The shim's names in nova.conf.
const (
	shimSection     = "berth"
	shimFilter      = "BerthFilter"
	shimFilterClass = "berth_nova.filter.BerthFilter"
	shimWeigher     = "berth_nova.weigher.BerthWeigher"
)

const probeTimeout = 10 * time.Second

func usesShim(conf config.ConfLookup) bool {
	return conf != nil && (conf.Last(shimSection, "url") != "" ||
		strings.Contains(conf.Last("filter_scheduler", "enabled_filters"), shimFilter))
}

// checkShim reads nova.conf as the shim would, and calls Berth as the shim would.
func (r *Report) checkShim(ctx context.Context, conf config.ConfLookup) {
	const name = "shim"
	if !usesShim(conf) {
		r.note(name, Untested, "if Nova runs it, give nova-scheduler's configuration with --config")
		return
	}
	if missing := missingShimLines(conf); missing != nil {
		r.note(name, Failed, "%s, as in etc/nova-shim/nova.conf", strings.Join(missing, "; "))
		return
	}
	err := callAsShim(ctx, conf)
	switch shadow, _ := texts.Bool(conf.Last(shimSection, "shadow")); {
	case errors.Is(err, errors.ErrUnsupported):
		r.note(name, Untested, "%v", err)
	case err != nil:
		r.note(name, Failed, "%v", err)
	case shadow:
		r.note(name, Warning, "Berth admits it, but in shadow mode Nova's choice stands and hints are not honoured")
	default:
		r.note(name, OK, "nova.conf has its lines, and Berth admits its credentials")
	}
}

func missingShimLines(conf config.ConfLookup) (missing []string) {
	const section = "filter_scheduler"
	if !slices.Contains(conf(section, "available_filters"), shimFilterClass) {
		missing = append(missing, "add a line available_filters = "+shimFilterClass)
	} else if len(conf(section, "available_filters")) == 1 {
		missing = append(missing, "add a line available_filters = nova.scheduler.filters.all_filters")
	}
	for _, want := range [][2]string{{"enabled_filters", shimFilter}, {"weight_classes", shimWeigher}} {
		if list := texts.List(conf.Last(section, want[0])); len(list) == 0 || list[len(list)-1] != want[1] {
			missing = append(missing, fmt.Sprintf("end %s with %s", want[0], want[1]))
		}
	}
	if !texts.IsHTTPURL(conf.Last(shimSection, "url")) {
		missing = append(missing, "set [berth] url to Berth's address")
	}
	return missing
}

// callAsShim sends an empty request, which Berth answers with 400 only to a caller that it admits.
func callAsShim(ctx context.Context, conf config.ConfLookup) error {
	secure, err := shimTLS(conf)
	if err != nil {
		return fmt.Errorf("the TLS settings of [berth]: %w", err)
	}
	token, origin, err := shimToken(ctx, conf, secure)
	if err != nil {
		return fmt.Errorf("%s: %w", origin, err)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure, DisableKeepAlives: true}
	base := strings.TrimRight(conf.Last(shimSection, "url"), "/")
	switch status, err := statusOf(ctx, transport, http.MethodPost, base+"/v1/nova/select", "X-Auth-Token", token); {
	case err != nil:
		return fmt.Errorf("[berth] url gives no answer from this machine: %w", err)
	case status == http.StatusUnauthorized:
		return fmt.Errorf("%s: Berth does not accept the token; on OpenStack it takes only Keystone's", origin)
	case status == http.StatusForbidden:
		return fmt.Errorf("%s: Berth refuses the account; give it the service role", origin)
	case status != http.StatusBadRequest:
		return fmt.Errorf("[berth] url answers %d; it must be Berth's address, without /v1", status)
	}
	if status, _ := statusOf(ctx, transport, http.MethodGet, base+"/readyz", "Accept", "*/*"); status != http.StatusOK {
		return errors.New("what answers at [berth] url is not ready; Berth's log has the cause")
	}
	return nil
}

// statusOf sends a request with one header and no body. It follows no redirect.
func statusOf(ctx context.Context, through http.RoundTripper, method, address, header, value string) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set(header, value)
	response, err := through.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func shimTLS(conf config.ConfLookup) (*tls.Config, error) {
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	secure.InsecureSkipVerify, _ = texts.Bool(conf.Last(shimSection, "insecure"))
	if file := conf.Last(shimSection, "cafile"); file != "" {
		authorities, err := certs.ReadPool(file)
		if err != nil {
			return nil, err
		}
		secure.RootCAs = authorities
	}
	if file := conf.Last(shimSection, "certfile"); file != "" {
		own, err := tls.LoadX509KeyPair(file, cmp.Or(conf.Last(shimSection, "keyfile"), file))
		if err != nil {
			return nil, err
		}
		secure.Certificates = []tls.Certificate{own}
	}
	return secure, nil
}

// shimToken takes the shim's token, else its account, else Placement's. origin names the settings.
func shimToken(ctx context.Context, conf config.ConfLookup, secure *tls.Config) (token, origin string, err error) {
	if token := conf.Last(shimSection, "token"); token != "" {
		return token, "[berth] token", nil
	}
	for _, section := range []string{shimSection, "placement"} {
		section = strings.ToLower(cmp.Or(conf.Last(section, "auth_section"), section))
		origin = "the credentials of [" + section + "]"
		switch kind := cmp.Or(conf.Last(section, "auth_type"), conf.Last(section, "auth_plugin")); kind {
		case "":
			continue
		case "password", "v3password", "v3applicationcredential":
		default:
			return "", origin, fmt.Errorf("logging in with auth_type %s: %w", kind, errors.ErrUnsupported)
		}
		session, err := openstack.New(openstack.Credentials{Auth: authOptions(conf, section), TLS: secure},
			openstack.Options{})
		if err == nil {
			defer session.Close()
			token, err = session.Token(ctx)
		}
		return token, origin, err
	}
	return "", "credentials", errors.New("neither [berth] nor [placement] has an auth_type")
}

// authOptions reads keystoneauth's options. It keeps an id where there is a name too, as gophercloud wants just one.
func authOptions(conf config.ConfLookup, section string) gophercloud.AuthOptions {
	get := func(keys ...string) (value string) {
		for _, key := range keys {
			value = cmp.Or(value, conf.Last(section, key))
		}
		return value
	}
	domain := func(of string) (id, name string) {
		if id, name = get(of+"_domain_id"), get(of+"_domain_name"); id+name == "" {
			id, name = get("default_domain_id"), get("default_domain_name")
		}
		if id != "" {
			return id, ""
		}
		return "", name
	}
	auth := gophercloud.AuthOptions{
		IdentityEndpoint: get("auth_url"), UserID: get("user_id"), Password: get("password"),
		ApplicationCredentialID:     get("application_credential_id"),
		ApplicationCredentialName:   get("application_credential_name"),
		ApplicationCredentialSecret: get("application_credential_secret"),
		Scope:                       &gophercloud.AuthScope{},
	}
	if auth.UserID == "" {
		auth.Username = get("username", "user_name")
		auth.DomainID, auth.DomainName = domain("user")
	}
	switch scope := auth.Scope; {
	case auth.ApplicationCredentialSecret != "":
	case get("project_id", "tenant_id") != "":
		scope.ProjectID = get("project_id", "tenant_id")
	case get("project_name", "tenant_name") != "":
		scope.ProjectName = get("project_name", "tenant_name")
		scope.DomainID, scope.DomainName = domain("project")
	default:
		scope.System = get("system_scope") != ""
	}
	return auth
}
