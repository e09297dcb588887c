package model

import "math/rand/v2"

// A purpose keeps apart the random streams that come from one seed.
type purpose uint64

const (
	forWeights purpose = iota
	forMoments
	forShuffle
	forChain
)

// newRandom returns the stream that belongs to one position of one step. Since
// no stream is shared, it does not matter which thread draws from it, or when.
func newRandom(seed uint64, p purpose, step, position int) *rand.Rand {
	hi := mix(mix(mix(seed)+uint64(p)) + uint64(step))
	return rand.New(rand.NewPCG(hi, mix(hi+uint64(position))))
}

// mix is the SplitMix64 output function: neighbouring inputs give unrelated
// outputs.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// bernoulli sets each dst[i] to 1 with probability p[i], else to 0.
func bernoulli(dst, p []float32, rng *rand.Rand) {
	for i, pi := range p {
		var bit float32
		if rng.Float32() < pi {
			bit = 1
		}
		dst[i] = bit
	}
}
