package cli

import (
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
)

// openInput opens a file, or standard input for "-".
func openInput(cmd *cobra.Command, path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	return os.Open(path)
}

// readJSON reads a file, or standard input for "-", by the API's rules. Its errors do not name the file.
func readJSON(cmd *cobra.Command, path string, v any) error {
	file, err := openInput(cmd, path)
	if err != nil {
		return api.Errorf(http.StatusBadRequest, "cannot be read: %v", errors.Unwrap(err))
	}
	defer file.Close()
	return api.DecodeFrom(file, v)
}
