package schema_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/eegstream/eegstream/schema"
)

func ExampleDecodeChunk() {
	c, err := schema.DecodeChunk([]byte(`{"stream": "bed-3", "channels": ["C3", "C4"], "rate": 256, "samples": [[1.5, -2], [null, 3]]}`))
	fmt.Println(err, c.Validate(), c.Len(), schema.UnpackSamples(nil, c.Samples))
	// Output: <nil> <nil> 2 [1.5 -2 NaN 3]
}

func chunk() *schema.Chunk {
	return &schema.Chunk{
		Stream: "s", Rate: 256, FirstSample: 1 << 40, Channels: []*schema.Channel{{Name: "Cz", Unit: "mV"}},
		Samples: schema.PackSamples(nil, []float32{1, 2}), Events: []*schema.Event{{Name: "go", Sample: 7}},
	}
}

func TestEveryEncodingGivesTheSameChunk(t *testing.T) {
	for _, stream := range []string{"s", strings.Repeat("x", '{')} {
		want := chunk()
		want.Stream = stream
		binary, _ := proto.Marshal(want)
		for _, value := range []string{
			string(binary),
			protojson.Format(want),
			"\uFEFF\r\n" + `{"stream": "` + stream + `", "rate": 256, "first_sample": 1099511627776, "channels": [{"name": "Cz", "unit": "mV"}],
				"samples": [[1], [2]], "events": [{"name": "go", "sample": 7}]}`,
		} {
			if got, err := schema.DecodeChunk([]byte(value)); err != nil || !proto.Equal(got, want) {
				t.Errorf("%q gave %v, %v", value, got, err)
			}
		}
	}
}

func TestBadChunksNameTheirFault(t *testing.T) {
	const good = `"stream": "s", "channels": ["C3", "C4"], "rate": 256`
	for value, says := range map[string]string{
		"junk":                                   "neither",
		"":                                       "no stream",
		`{"stream": "s"}`:                        "neither samples nor events",
		`{` + good + `, "samples": [[1, 2, 3]]}`: "sample 0 has 3 values for 2 channels",
		`{` + good + `, "samples": [1, 2]}`:      "one list of numbers per sample",
		`{` + good + `, "samples": "AAAAAA=="}`:  "not a whole number",
		`{` + good + `, "frist_sample": 1}`:      "frist_sample",
		`{` + good + `, "first_sample": -1}`:     "first_sample -1",
		`{"stream": "s", "channels": ["C3"]}`:    "rate 0",
		`{"stream": "s", "rate": 1, "channels": [{"name": "Cz", "unit": "mA"}]}`: "not a voltage",
	} {
		c, err := schema.DecodeChunk([]byte(value))
		if err == nil {
			err = c.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s gave %v, want %q", value, err, says)
		}
	}
}

func TestEpochsAreFiniteAndWhole(t *testing.T) {
	inf := float32(math.Inf(-1))
	for _, c := range []struct {
		samples []float32
		valid   bool
	}{
		{[]float32{1, 2, -math.MaxFloat32}, true}, {[]float32{1, 2}, false},
		{[]float32{inf, 2, 3}, false}, {[]float32{1, inf, 3}, false}, {[]float32{1, 2, inf - inf}, false},
	} {
		e := &schema.Epoch{
			Id: "e", Origin: &schema.Origin{Stream: "s"}, Recipe: &schema.Recipe{Rate: 256, Length: 3, Stride: 3},
			Channels: []string{"Cz"}, Samples: schema.PackSamples(nil, c.samples),
		}
		if err := e.Validate(); (err == nil) != c.valid {
			t.Errorf("%v gave %v", c.samples, err)
		}
	}
}

func FuzzDecodeChunk(f *testing.F) {
	binary, _ := proto.Marshal(chunk())
	f.Add(binary)
	f.Add([]byte(protojson.Format(chunk())))
	f.Add([]byte(`{"stream": "s", "channels": ["C3"], "rate": 256, "samples": [[1], [null]]}`))
	f.Fuzz(func(t *testing.T, value []byte) {
		c, err := schema.DecodeChunk(value)
		if err == nil && c.Validate() == nil && !slices.Equal(schema.PackSamples(nil, schema.UnpackSamples(nil, c.Samples)), c.Samples) {
			t.Error("a valid chunk's samples do not unpack whole")
		}
	})
}
