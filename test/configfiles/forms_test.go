//go:build parity

package configfiles

import "strings"

// form is one way to describe the cloud c. $URL stands for Keystone.
type form struct {
	// entry is the inside of its map in ./clouds.yaml.
	entry     string
	variables string
	files     files
}

type files = map[string]string

func cloud(entry string) string { return "clouds:\n  c: {" + entry + "}\n" }

func auth(keys string) string { return "auth: {auth_url: '$URL/v3', " + keys + "}, " }

const (
	user    = "username: u, password: p, "
	domains = "user_domain_name: ud, project_domain_name: pd, "
	openrc  = "OS_CLOUD= OS_AUTH_URL=$URL/v3 OS_USERNAME=u OS_PASSWORD=p "
)

var login = auth(user + domains + "project_name: pr")

const horizon = `# This is a clouds.yaml file
clouds:
  c:
    auth:
      auth_url: $URL/v3
      username: "u"
      project_id: 0123456789abcdef0123456789abcdef
      project_name: "pr"
      user_domain_name: "Default"
    regions:
    - R1
    - R0
    interface: "public"
    identity_api_version: 3
`

// Both programs must refuse the forms whose names say so, and take the others.
var forms = map[string]form{
	"Horizon's download": {files: files{"clouds.yaml": horizon}, variables: "OS_PASSWORD=p"},
	"Horizon's with CRLF": {
		files: files{"clouds.yaml": strings.ReplaceAll(horizon, "\n", "\r\n")}, variables: "OS_PASSWORD=p",
	},
	"Horizon's with secure.yaml": {files: files{"clouds.yaml": horizon, "secure.yaml": cloud("auth: {password: s}")}},

	"no region":                      {entry: login},
	"region_name":                    {entry: login + "region_name: R1"},
	"region_name with commas":        {entry: login + "region_name: 'R1,R0'"},
	"region_name as a list":          {entry: login + "region_name: [R1, R0]"},
	"regions beside region_name":     {entry: login + "regions: [R1, R0], region_name: R0"},
	"region by variable":             {entry: login, variables: "OS_REGION_NAME=R1"},
	"region chosen from the list":    {entry: login + "regions: [R0, R1]", variables: "OS_REGION_NAME=R1"},
	"region with values":             {entry: login + "regions: [{name: R1, values: {interface: admin}}, R0]"},
	"region with its own login":      {entry: login + "regions: [{name: R1, values: {auth: {username: other}}}]"},
	"region for one service":         {entry: login + "region_name: R1, placement_region_name: R0, volume_region_name: R2"},
	"region in the auth_url":         {entry: "auth: {auth_url: '$URL/{region_name}/v3', user_id: u, password: p}, region_name: R1"},
	"refused: region not listed":     {entry: login + "regions: [R0]", variables: "OS_REGION_NAME=R1"},
	"refused: region not the file's": {entry: login + "region_name: R0", variables: "OS_REGION_NAME=R1"},
	"refused: region not in catalog": {entry: login + "region_name: r1"},
	"refused: region without name":   {entry: login + "regions: [{values: {}}]"},

	"interface":                   {entry: login + "interface: internal"},
	"interface with URL":          {entry: login + "interface: internalURL"},
	"interface as a list":         {entry: login + "interface: [admin, internal]"},
	"interface that falls back":   {entry: login + "interface: [internal, public], region_name: R2"},
	"interface by variable":       {entry: login + "interface: internal", variables: "OS_INTERFACE=admin"},
	"interface for one service":   {entry: login + "interface: admin, image_interface: internal, compute_endpoint_type: public"},
	"endpoint_type":               {entry: login + "endpoint_type: internalURL"},
	"endpoint_type and interface": {entry: login + "endpoint_type: internal, interface: admin"},
	"refused: unknown interface":  {entry: login + "interface: private"},

	"override":                {entry: login + "placement_endpoint_override: 'http://p.invalid/placement'"},
	"override of Nova":        {entry: login + "compute_endpoint_override: 'http://n.invalid/v2.1'"},
	"override with a project": {entry: login + "block_storage_endpoint_override: 'http://c.invalid/v3/%(project_id)s'"},
	"override with a region":  {entry: login + "region_name: R1, image_endpoint_override: 'http://g.invalid/{region_name}/v2'"},
	"override by older names": {entry: login + "volumev3_endpoint_override: 'http://c.invalid/v3', image_endpoint: 'http://g.invalid/v2'"},
	"override with hyphens":   {entry: login + "block-storage-endpoint-override: 'http://c.invalid/v3'"},
	"service_name":            {entry: login + "compute_service_name: berth"},
	"service_type":            {entry: login + "compute_service_type: compute_next, volume_service_type: volumev3"},

	"insecure":               {entry: login + "insecure: true"},
	"insecure in quotes":     {entry: login + "insecure: 'True'"},
	"insecure off":           {entry: login + "insecure: false"},
	"insecure over verify":   {entry: login + "insecure: yes, verify: true"},
	"verify off":             {entry: login + "verify: no"},
	"verify off with cacert": {entry: login + "verify: false, cacert: absent.pem"},
	"verify as a path":       {entry: login + "verify: tls.pem"},
	"cacert":                 {entry: login + "cacert: tls.pem"},
	"cacert by variable":     {entry: login, variables: "OS_CACERT=tls.pem"},
	"cert and key":           {entry: login + "cert: tls.pem, key: tls.pem"},
	"cert that has its key":  {entry: login + "cert: tls.pem"},

	"domains beside auth":         {entry: auth(user+"project_name: pr") + domains},
	"domains in and beside auth":  {entry: login + "user_domain_name: outer, project_name: outer"},
	"everything beside auth":      {entry: "auth_url: '$URL/v3', project_name: pr, " + user + domains},
	"password in and beside auth": {entry: login + "password: outer"},
	"one domain for both":         {entry: auth(user + "project_name: pr, domain_name: d")},
	"one domain beside auth":      {entry: auth(user+"project_name: pr") + "domain_id: d"},
	"one domain and the user's":   {entry: auth(user + "project_name: pr, domain_name: d, user_domain_name: ud")},
	"no domain":                   {entry: auth(user+"project_name: pr") + "identity_api_version: 3"},
	"default domain by variable":  {entry: auth(user+"project_name: pr") + "identity_api_version: 3", variables: "OS_DEFAULT_DOMAIN=dd"},
	"default_domain_name":         {entry: auth(user + "project_name: pr, default_domain_name: dd")},
	"ids and names":               {entry: auth(user + domains + "user_id: ui, project_id: pi, project_name: pr")},
	"domain ids and names":        {entry: auth(user + domains + "project_name: pr, user_domain_id: ui, project_domain_id: pi")},
	"tenant":                      {entry: auth(user + domains + "tenant_name: t")},
	"tenant and project":          {entry: auth(user + domains + "tenant_name: t, project_name: pr")},
	"hyphens":                     {entry: auth(user + "project-name: pr, user-domain-name: ud, project-domain-id: pd")},
	"numbers":                     {entry: auth("user_id: 42, password: 1234, project_id: 7")},
	"empty values":                {entry: auth(user+domains+"project_name: pr, project_id: '', user_id: null") + "cacert: ''"},
	"password with marks":         {entry: auth(`user_id: u, password: 'a{b}$c: #"', project_id: pi`)},
	"domain scope":                {entry: auth(user + "user_domain_id: ud, domain_name: d")},
	"system scope":                {entry: auth(user + "user_domain_id: ud, system_scope: all")},
	"trust":                       {entry: auth(user + "user_domain_id: ud, trust_id: t")},
	"v3password":                  {entry: login + "auth_type: v3password"},
	"auth_url without a version":  {entry: "auth: {auth_url: '$URL/identity', user_id: u, password: p, project_id: pi}"},
	"token":                       {entry: auth("token: t, project_id: pi") + "auth_type: token"},
	"application credential": {
		entry: auth("application_credential_id: a, application_credential_secret: s") + "auth_type: v3applicationcredential",
	},
	"application credential by name": {
		entry: auth("application_credential_name: a, application_credential_secret: s, username: u, user_domain_name: ud") +
			"auth_type: v3applicationcredential",
	},
	"refused: two scopes":        {entry: auth(user + domains + "project_name: pr, system_scope: all")},
	"refused: no auth_url":       {entry: "auth: {" + user + "}"},
	"refused: unknown auth_type": {entry: login + "auth_type: magic"},
	"refused: another cloud":     {entry: login, variables: "OS_CLOUD=C"},

	"variables over the file": {entry: login, variables: "OS_USERNAME=v OS_PASSWORD=w OS_PROJECT_NAME=x OS_USER_DOMAIN_NAME=y"},
	"variables that a named cloud ignores": {
		entry: login, variables: "OS_ENDPOINT_TYPE=admin OS_PLACEMENT_REGION_NAME=R1 OS_INSECURE=true",
	},
	"openrc": {
		variables: openrc + "OS_PROJECT_NAME=pr OS_USER_DOMAIN_NAME=ud OS_PROJECT_DOMAIN_ID=pd OS_REGION_NAME=R1 " +
			"OS_INTERFACE=internal OS_ENDPOINT_TYPE=publicURL OS_IDENTITY_API_VERSION=3 OS_CACERT=tls.pem",
	},
	"openrc with further keys": {
		variables: openrc + "OS_PROJECT_ID=pi OS_IDENTITY_API_VERSION=3 OS_INSECURE=true OS_PLACEMENT_ENDPOINT_OVERRIDE=http://p.invalid",
	},
	"openrc with a tenant": {variables: openrc + "OS_TENANT_NAME=t OS_IDENTITY_API_VERSION=3"},

	"clouds.yml":   {files: files{"clouds.yml": cloud(login)}},
	"clouds.json":  {files: files{"clouds.json": "{\"clouds\": {\"c\": {\n\t\"auth\": {\"auth_url\": \"$URL/v3\", \"user_id\": \"u\", \"password\": \"p\"}}}}"}},
	"in the home":  {files: files{".config/openstack/clouds.yaml": cloud(login)}},
	"nearest wins": {entry: login, files: files{".config/openstack/clouds.yaml": cloud(login + "region_name: R1")}},
	"in XDG_CONFIG_HOME": {
		files:     files{"x/openstack/clouds.yaml": cloud(login + "region_name: R1"), ".config/openstack/clouds.yaml": cloud(login)},
		variables: "XDG_CONFIG_HOME=$HOME/x",
	},
	"named files": {
		entry: login, variables: "OS_CLIENT_CONFIG_FILE=a OS_CLIENT_SECURE_FILE=b",
		files: files{"a": cloud(login + "region_name: R1"), "b": cloud("auth: {password: s}")},
	},
	"only in secure.yaml": {files: files{"secure.yaml": cloud(login)}},
	"profile": {
		entry: "profile: v, auth: {" + user + "project_id: pi}, interface: admin",
		files: files{"clouds-public.yaml": "public-clouds: {v: {" + auth("user_domain_id: ud") + "regions: [R1], interface: internal}}"},
	},
	"profile and an own region": {
		entry: "profile: v, region_name: R0",
		files: files{"clouds-public.yaml": "public-clouds: {v: {" + login + "regions: [R1]}}"},
	},
	"profile that is unknown": {entry: login + "profile: absent"},
	"anchors and merges":      {files: files{"clouds.yaml": "clouds:\n  a: &a {" + login + "region_name: R0}\n  c: {<<: *a, region_name: R1}"}},
	"two merges":              {entry: "<<: {" + login + "region_name: R0}, <<: {region_name: R1}"},
	"a key twice":             {entry: login + "region_name: R0, region_name: R1"},
}

// changedSinceZed are the forms that Zed's client reads otherwise than the current one.
var changedSinceZed = []string{
	"domains in and beside auth", "variables over the file", "openrc", "openrc with further keys", "refused: two scopes",
}
