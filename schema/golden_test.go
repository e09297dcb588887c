package schema_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// Each golden record has every field set, and is stored in both encodings. A
// field that is renamed, renumbered, retyped or removed makes the two differ.
func TestStoredRecordsOpenWhole(t *testing.T) {
	files, _ := filepath.Glob("testdata/v*/*.pb")
	if len(files) == 0 {
		t.Fatal("no golden records")
	}
	for _, file := range files {
		name, _, _ := strings.Cut(filepath.Base(file), ".")
		kind, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("eegstream.v1." + name))
		if err != nil {
			t.Fatal(err)
		}
		read := func(path string, unmarshal func([]byte, proto.Message) error) proto.Message {
			m := kind.New().Interface()
			data, err := os.ReadFile(path)
			if err == nil {
				err = unmarshal(data, m)
			}
			if err != nil {
				t.Fatalf("%s: %v", path, err)
			}
			return m
		}
		if binary, text := read(file, proto.Unmarshal), read(strings.TrimSuffix(file, "pb")+"json", protojson.Unmarshal); !proto.Equal(binary, text) {
			t.Errorf("%s holds %v, not %v", file, binary, text)
		}
	}
}
