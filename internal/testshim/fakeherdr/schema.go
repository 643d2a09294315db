package fakeherdr

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// record appends a line of traffic under the name of the schema that it must meet.
func (s *server) record(schema string, line []byte) {
	if s.log != nil {
		_, _ = s.log.Write(append([]byte(schema+" "), line...))
	}
}

func checkTraffic(t testing.TB, schemaPath, trafficPath string) {
	t.Helper()
	traffic, err := os.ReadFile(trafficPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	for line := range bytes.Lines(traffic) {
		name, text, _ := bytes.Cut(line, []byte(" "))
		if !bytes.HasSuffix(text, []byte("\n")) {
			break // The server was killed as it wrote.
		}
		schema, err := compiler.Compile(schemaPath + "#/schemas/" + string(name))
		if err != nil {
			t.Fatalf("herdr's schema: %v", err)
		}
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		if err == nil {
			err = schema.Validate(value)
		}
		if err != nil {
			t.Errorf("%.500s\nis no %s by herdr's schema: %.2000v", text, name, err)
		}
	}
}
