package main

import (
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxText limits a prompt and a profile.
const maxText = 1 << 20

// open opens a file, or stdin for "-".
func open(name string) (*os.File, error) {
	if name == "-" {
		return os.Stdin, nil
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, usageError{err}
	}
	return f, nil
}

// decoded reads text that may start with a byte order mark, as Windows saves it.
func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

func readText(name string, limit int64) (string, error) {
	f, err := open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(decoded(f), limit+1))
	if err != nil {
		return "", usageError{err}
	}
	if int64(len(data)) > limit {
		return "", usage("%s is larger than the limit of %d MiB", f.Name(), limit>>20)
	}
	return string(data), nil
}
