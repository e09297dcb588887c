package edf

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/eegstream/eegstream/internal/recording"
)

// blockBytes of records are decoded at a time, which keeps them in the cache.
const blockBytes = 32 << 10

func (r *reader) Read(channels []int, yield func(recording.Block) error) error {
	c, err := r.file.Open()
	if err != nil {
		return err
	}
	defer c.Close()
	if _, err := io.CopyN(io.Discard, c, r.dataOffset); err != nil {
		return fmt.Errorf("read the header again: %w", err)
	}
	most := max(1, blockBytes/r.recordBytes)
	raw := make([]byte, most*r.recordBytes)
	samples := make([][]float32, len(channels))
	for i, ch := range channels {
		samples[i] = make([]float32, most*r.signals[ch].samples)
	}
	for run, left := range r.runRecords {
		for left > 0 {
			records := int(min(left, int64(most)))
			if _, err := io.ReadFull(c, raw[:records*r.recordBytes]); err != nil {
				return fmt.Errorf("read records: %w", err)
			}
			for i, ch := range channels {
				s := r.signals[ch]
				samples[i] = samples[i][:records*s.samples]
				for k := range records {
					r.decode(samples[i][k*s.samples:][:s.samples], raw[k*r.recordBytes:], s)
				}
			}
			if err := yield(recording.Block{Run: run, Samples: samples}); err != nil {
				return err
			}
			left -= int64(records)
		}
	}
	return nil
}

// decode fills dst with a signal's samples in one record.
func (r *reader) decode(dst []float32, record []byte, s signal) {
	src := record[s.offset:]
	if r.width == 3 {
		for i := range dst {
			b := src[3*i : 3*i+3 : 3*i+3]
			dst[i] = s.physical(float64(int32(b[0]) | int32(b[1])<<8 | int32(int8(b[2]))<<16))
		}
		return
	}
	for ; len(dst) >= 4 && len(src) >= 8; dst, src = dst[4:], src[8:] {
		four := binary.LittleEndian.Uint64(src)
		dst[0] = s.physical(float64(int16(four)))
		dst[1] = s.physical(float64(int16(four >> 16)))
		dst[2] = s.physical(float64(int16(four >> 32)))
		dst[3] = s.physical(float64(int16(four >> 48)))
	}
	for i := range dst {
		dst[i] = s.physical(float64(int16(binary.LittleEndian.Uint16(src[2*i:]))))
	}
}
