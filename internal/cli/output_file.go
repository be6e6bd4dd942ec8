package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/berth/berth/internal/server"
)

// outputFile is a file that a command is to write: whole, or not at all.
type outputFile struct {
	path string
	mode fs.FileMode
}

// newOutputFile checks the path now, so that no long work is done in vain.
func newOutputFile(path string, mode fs.FileMode) (*outputFile, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	// Renaming over a device or a pipe would replace it.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, server.BadInput(fmt.Errorf("%s is not a regular file", path))
	}
	f := &outputFile{path, mode}
	file, err := f.open()
	if err != nil {
		return nil, server.BadInput(err)
	}
	return f, file.Cleanup()
}

func (f *outputFile) open() (*renameio.PendingFile, error) {
	file, err := renameio.NewPendingFile(f.path,
		renameio.WithTempDir(filepath.Dir(f.path)), renameio.WithPermissions(f.mode), renameio.WithExistingPermissions())
	if about, is := errors.AsType[*fs.PathError](err); is { // It names a temporary file.
		err = fmt.Errorf("%s cannot be written: %w", f.path, about.Err)
	}
	return file, err
}

func (f *outputFile) write(content func(io.Writer) error) error {
	file, err := f.open()
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }() // The first failure is the one to report.
	buffered := bufio.NewWriter(file)
	if err := errors.Join(content(buffered), buffered.Flush()); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
