package schema

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"
)

var littleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

// PackSamples appends samples to dst as little-endian float32.
func PackSamples(dst []byte, samples []float32) []byte {
	if littleEndian {
		return append(dst, asBytes(samples)...)
	}
	for _, v := range samples {
		dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(v))
	}
	return dst
}

// UnpackSamples appends the little-endian float32 values in packed to dst.
func UnpackSamples(dst []float32, packed []byte) []float32 {
	n := len(packed) / 4
	dst = slices.Grow(dst, n)
	added := dst[len(dst) : len(dst)+n]
	if littleEndian {
		copy(asBytes(added), packed)
	} else {
		for i := range added {
			added[i] = math.Float32frombits(binary.LittleEndian.Uint32(packed[4*i:]))
		}
	}
	return dst[:len(dst)+n]
}

func asBytes(v []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(v))), 4*len(v))
}

// Len returns the number of samples per channel.
func (c *Chunk) Len() int {
	if len(c.GetChannels()) == 0 {
		return 0
	}
	return len(c.Samples) / (4 * len(c.Channels))
}

// Microvolts returns how many microvolts one of the channel's units is, or
// false if its unit is not a voltage.
func (c *Channel) Microvolts() (float32, bool) {
	switch c.GetUnit() {
	case "", "uV", "uv", "UV", "µV", "μV": // The micro sign, then Greek mu.
		return 1, true
	case "nV", "nv":
		return 1e-3, true
	case "mV", "mv":
		return 1e3, true
	case "V", "v":
		return 1e6, true
	}
	return 0, false
}

// finite reports whether no packed sample is NaN or Inf. Those have every
// exponent bit set, so adding one to the exponent carries into the sign's place.
func finite(packed []byte) bool {
	const exponents, ones, signs = 0x7f800000_7f800000, 0x00800000_00800000, 0x80000000_80000000
	var carries uint64
	for ; len(packed) >= 8; packed = packed[8:] {
		carries |= binary.LittleEndian.Uint64(packed)&exponents + ones
	}
	if len(packed) >= 4 {
		carries |= uint64(binary.LittleEndian.Uint32(packed))&exponents + ones
	}
	return carries&signs == 0
}
