package fit

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for few, large pages under memory that every pass streams
// through, which spares page faults and address translations. It is only advice.
func preferHugePages(memory []float32) {
	start, page := unsafe.Pointer(unsafe.SliceData(memory)), uintptr(os.Getpagesize())
	bytes := unsafe.Slice((*byte)(start), 4*len(memory))
	if skip := int(-uintptr(start) % page); skip < len(bytes) {
		_ = unix.Madvise(bytes[skip:], unix.MADV_HUGEPAGE)
	}
}
