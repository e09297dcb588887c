package stft_test

import (
	"fmt"
	"log"
	"math"
	"slices"

	"github.com/eegstream/eegstream/stft"
)

func Example() {
	// One second at 256 Hz: a synthetic 10 Hz rhythm on the first of two channels.
	const channels, rate = 2, 256
	epoch := make([]float32, rate*channels)
	for s := range rate {
		epoch[s*channels] = float32(20 * math.Sin(2*math.Pi*10*float64(s)/rate))
	}

	cfg := stft.Default()
	transform, err := stft.New(cfg, channels, rate)
	if err != nil {
		log.Fatal(err)
	}
	tensor := make([]float32, transform.Len())
	transform.Tensor(tensor, epoch)

	spectrum := tensor[:cfg.Bins] // first channel, first frame
	peak := slices.Index(spectrum, slices.Max(spectrum))
	fmt.Println(transform.Shape(), "stands for", transform.FullShape())
	fmt.Println("peak at", peak*rate/cfg.FFT, "Hz")
	// Output:
	// [2 20 64] stands for [2 64 64]
	// peak at 10 Hz
}

func ExampleMoments() {
	var moments stft.Moments
	moments.Add([]float32{1, 10, 7})
	moments.Add([]float32{3, 18, 7})

	tensor := []float32{3, 6, 7}
	moments.Scaling().Apply(tensor, tensor)
	fmt.Println(tensor)
	// Output: [1 -2 0]
}
