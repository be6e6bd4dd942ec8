package nova

import (
	"bytes"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// rootOf returns the address under which the caller knows Berth.
func rootOf(r *http.Request, publicURL string) string {
	if publicURL != "" {
		return versionSuffix.ReplaceAllString(strings.TrimSuffix(publicURL, "/"), "")
	}
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

var versionSuffix = regexp.MustCompile(`/v2(\.1)?(/[^/]*)?$`)

// novaRoot drops the version from Nova's address.
func novaRoot(versioned *url.URL) *url.URL {
	path := versionSuffix.ReplaceAllString(versioned.Path, "")
	return &url.URL{Scheme: versioned.Scheme, Host: versioned.Host, Path: path}
}

// linkRewriter turns Nova's links into Berth's. Passing the caller's Host header on
// would not do: Nova may be behind a virtual host, a path or another scheme.
type linkRewriter struct {
	nova  *url.URL
	berth string
}

// link ignores the scheme, which a Nova behind a TLS terminator gets wrong.
func (l linkRewriter) link(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	if scheme != "http" && scheme != "https" {
		return address
	}
	for _, host := range []string{l.nova.Host, l.bareHost()} {
		if tail, ok := strings.CutPrefix(rest, host+l.nova.EscapedPath()); ok && (tail == "" || tail[0] == '/') {
			return l.berth + tail
		}
	}
	return address
}

// bareHost is Nova's host without a default port.
func (l linkRewriter) bareHost() string {
	return strings.TrimSuffix(strings.TrimSuffix(l.nova.Host, ":443"), ":80")
}

func (l linkRewriter) header(header http.Header) {
	for _, name := range []string{"Location", "Content-Location"} {
		if address := header.Get(name); address != "" {
			header.Set(name, l.link(address))
		}
	}
}

// linkPointer matches where Nova puts links. A user's own text, such as metadata,
// is never in a list of objects, so it stays as it is.
var linkPointer = regexp.MustCompile(`[/_]links/\d+/href$`)

// body changes nothing but the links; a body that is not JSON stays as it is.
func (l linkRewriter) body(body []byte) []byte {
	if !bytes.Contains(body, []byte(l.bareHost())) {
		return body
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(body),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	out, copied := make([]byte, 0, len(body)), 0
	for {
		token, err := tokens.ReadToken()
		if err != nil {
			return append(out, body[copied:]...)
		}
		if token.Kind() != '"' || token.String() != "href" || tokens.PeekKind() != '"' ||
			!linkPointer.MatchString(string(tokens.StackPointer())) {
			continue
		}
		value, err := tokens.ReadValue()
		if err != nil {
			return body
		}
		end := int(tokens.InputOffset())
		address, _ := jsontext.AppendUnquote(nil, value)
		out = append(out, body[copied:end-len(value)]...)
		out, _ = jsontext.AppendQuote(out, l.link(string(address)))
		copied = end
	}
}
