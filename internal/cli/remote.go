package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/cli/client"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/server"
	"github.com/berth/berth/internal/support/certs"
)

// remote is the flags of a command that calls a running Berth.
type remote struct {
	url, token, cloud, caFile string
	timeout                   time.Duration
	client                    *client.Client
}

func newRemote(cmd *cobra.Command) *remote {
	r, flags := &remote{}, cmd.Flags()
	flags.StringVar(&r.url, "url", "", "Berth's address (default $BERTH_URL, else "+defaultURL()+")")
	flags.StringVar(&r.token, "token", "", "Token to present (default $BERTH_TOKEN, which other users cannot see)")
	flags.StringVar(&r.cloud, "os-cloud", "",
		"Get a token from this cloud in clouds.yaml (default: the OS_* variables, if set)")
	flags.StringVar(&r.caFile, "cacert", "",
		"PEM `file` of the authorities to trust (default $BERTH_CACERT, else the cloud's or the system's)")
	flags.DurationVar(&r.timeout, "timeout", 90*time.Second, "Longest time for one call")
	cmd.MarkFlagsMutuallyExclusive("token", "os-cloud")
	return r
}

var defaultURL = sync.OnceValue(func() string { return "http://" + config.Default().Server.Listen })

// call is [client.Client.Do]. A 400 or 413 makes the command exit as for bad input.
func (r *remote) call(ctx context.Context, method, path string, body, answer any) (err error) {
	if r.client == nil {
		if r.client, err = r.connect(); err != nil {
			return server.BadInput(err)
		}
	}
	err = r.client.Do(ctx, method, path, body, answer)
	if status := client.Status(err); status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge {
		return server.BadInput(err)
	}
	return err
}

func (r *remote) connect() (_ *client.Client, err error) {
	options := client.Options{URL: cmp.Or(r.url, os.Getenv("BERTH_URL"), defaultURL()), Timeout: r.timeout}
	switch token := cmp.Or(r.token, os.Getenv("BERTH_TOKEN")); {
	case r.cloud == "" && token != "":
		options.Token = func(context.Context) (string, error) { return token, nil }
	case r.cloud != "" || server.OpenStackInEnvironment():
		credentials, err := openstack.LoadCredentials(r.cloud)
		if err != nil {
			return nil, err
		}
		session, err := openstack.New(credentials, openstack.Options{Timeout: r.timeout})
		if err != nil {
			return nil, err
		}
		options.Token, options.TLS = session.Token, credentials.TLS
	}
	if file := cmp.Or(r.caFile, os.Getenv("BERTH_CACERT")); file != "" {
		options.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
		if options.TLS.RootCAs, err = certs.ReadPool(file); err != nil {
			return nil, err
		}
	}
	return client.New(options)
}

// getAndPrint prints the answer of a GET.
func getAndPrint[Answer any](berth *remote, out *output, path string, forPeople func(io.Writer, *Answer)) error {
	var answer Answer
	if err := berth.call(out.cmd.Context(), http.MethodGet, path, nil, &answer); err != nil {
		return err
	}
	return out.print(answer, func(w io.Writer) { forPeople(w, &answer) })
}

// eachPage reads a listing to its end. see takes each page, and returns its next_marker.
func eachPage[Page any](
	ctx context.Context, berth *remote, path string, query url.Values, see func(*Page) string,
) error {
	for {
		var page Page
		if err := berth.call(ctx, http.MethodGet, path+"?"+query.Encode(), nil, &page); err != nil {
			return err
		}
		if query.Set("marker", see(&page)); query.Get("marker") == "" {
			return nil
		}
	}
}
