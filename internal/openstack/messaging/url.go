package messaging

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/support/texts"
)

const maxBrokers = 64

var hostName = regexp.MustCompile(`^[\w.-]{1,253}$`)

// broker is one host of a transport URL.
type broker struct{ host, port, user, password, vhost string }

func (b broker) address() string { return net.JoinHostPort(b.host, b.port) }

// parseURL reads rabbit://user:password@host:port,user:password@host:port/vhost?query, which net/url cannot.
// Its errors quote nothing, as any part of a broken URL may be part of a password.
func parseURL(text string) ([]broker, url.Values, error) {
	scheme, rest, _ := strings.Cut(text, "://")
	switch scheme = strings.ToLower(scheme); {
	case text == "":
		return nil, nil, errors.New("transport_url is not set; give Nova's with --config nova.conf")
	case scheme != "rabbit" && scheme != "kombu":
		return nil, nil, errors.New("transport_url must start with rabbit://")
	}
	rest, _, _ = strings.Cut(rest, "#")
	rest, rawQuery, _ := strings.Cut(rest, "?")
	hosts, vhost, _ := strings.Cut(rest, "/")
	query, err := url.ParseQuery(rawQuery)
	if err != nil || strings.Count(text, "@") > strings.Count(hosts, "@") && !strings.Contains(hosts, "@") {
		return nil, nil, errors.New("transport_url is malformed; percent-encode any of / ? # , in a password")
	}
	var brokers []broker
	for entry := range strings.SplitSeq(cmp.Or(hosts, "localhost"), ",") {
		if entry == "" {
			continue
		}
		b, ok := parseBroker(entry)
		if !ok {
			return nil, nil, fmt.Errorf("transport_url: broker %d must be user:password@host:port; "+
				"percent-encode any of / ? # , in a password", len(brokers)+1)
		}
		b.vhost = cmp.Or(texts.Unquote(vhost), "/")
		brokers = append(brokers, b)
	}
	if len(brokers) == 0 || len(brokers) > maxBrokers {
		return nil, nil, fmt.Errorf("transport_url must name from 1 to %d brokers", maxBrokers)
	}
	return brokers, query, nil
}

func parseBroker(entry string) (b broker, ok bool) {
	at := strings.LastIndexByte(entry, '@')
	user, password, _ := strings.Cut(entry[:max(at, 0)], ":")
	b.user, b.password = cmp.Or(texts.Unquote(user), "guest"), cmp.Or(texts.Unquote(password), "guest")
	var err error
	if b.host, b.port, err = net.SplitHostPort(entry[at+1:]); err != nil {
		b.host = strings.Trim(entry[at+1:], "[]")
	}
	b.port = cmp.Or(b.port, "5672") // Also with TLS, as in oslo.
	_, badPort := strconv.ParseUint(b.port, 10, 16)
	_, notIP := netip.ParseAddr(b.host)
	return b, badPort == nil && (notIP == nil || hostName.MatchString(b.host))
}
