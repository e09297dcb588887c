package model

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// A pool is a number of threads. Tasks write to separate memory, and no sum is
// ever split between them, so results do not depend on that number.
type pool int

func newPool(threads int) pool {
	if threads < 1 {
		threads = runtime.GOMAXPROCS(0)
	}
	return pool(threads)
}

// each runs tasks 0 to n-1 and waits for them. Tasks that run at the same time
// get different thread numbers, all below both p and n.
func (p pool) each(n int, task func(thread, i int)) {
	var next atomic.Int64
	work := func(thread int) {
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			task(thread, int(i))
		}
	}
	var wg sync.WaitGroup
	for thread := 1; thread < min(int(p), n); thread++ {
		wg.Go(func() { work(thread) })
	}
	work(0)
	wg.Wait()
}

// blocks runs task on consecutive ranges, of at most size, that cover [0, n).
func (p pool) blocks(n, size int, task func(lo, hi int)) {
	p.each(ceilDiv(n, size), func(_, i int) { task(i*size, min(n, (i+1)*size)) })
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
