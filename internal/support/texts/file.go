package texts

import (
	"fmt"
	"io"
	"os"
)

// ReadAll reads at most limit bytes, and refuses a longer input by its name.
func ReadAll(name string, from io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, limit+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case int64(len(data)) > limit:
		return nil, TooLarge(name, limit)
	}
	return data, nil
}

// ReadFile is [ReadAll] for a file. It refuses a file that is too large without reading it.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, TooLarge(path, limit)
	}
	return ReadAll(path, file, limit)
}

// TooLarge is the error for an input of more than limit bytes.
func TooLarge(name string, limit int64) error {
	return fmt.Errorf("%s: larger than the limit of %d MiB", name, limit>>20)
}
