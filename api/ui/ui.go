// Package ui is the operator's web page. Its files hold no data, so anyone may
// fetch them; the page reads /v1 with its user's token. It serves the berth
// binary and is not an interface for plugins.
package ui

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/berth/berth/api"
)

//go:embed static
var static embed.FS

// policy allows only these files and Berth's own API. With Trusted Types, no
// string can become markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// The machine's own table may give a type for which browsers refuse a module.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Mount adds /ui.
func Mount(router *api.Router) {
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		router.Public.MethodFunc(method, "/ui", redirect)
		router.Public.Method(method, "/ui/*", api.Handle(serve))
	}
}

// redirect is relative, like every address in the page, so that a proxy may add a prefix.
func redirect(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Location", "ui/")
	w.WriteHeader(http.StatusFound)
}

func serve(w http.ResponseWriter, r *http.Request) error {
	name := cmp.Or(chi.URLParam(r, "*"), "index.html")
	content, err := static.ReadFile("static/" + name)
	if err != nil {
		return api.Errorf(http.StatusNotFound, "the page has no such file")
	}
	header := w.Header()
	header.Set("Content-Type", mediaTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return nil
}
