package api

import (
	_ "embed" // For the directive below.
	"net/http"
)

// OpenAPI describes all of /v1.
//
//go:embed openapi.yaml
var OpenAPI []byte

// MountOpenAPI serves the description to anyone, as it says nothing of the cloud.
func MountOpenAPI(router *Router) {
	router.Public.Get("/v1/openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(OpenAPI) // A caller that has left cannot be told.
	})
}
