package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// tile emits a kernel that computes one column panel of c = a·b, holding a
// tile of rows × vectors in registers while it runs over k.
func tile(rows, vectors int, masked bool) {
	name := fmt.Sprintf("tile%dx%d", rows, vectors*lanes)
	width := fmt.Sprint(vectors * lanes)
	if masked {
		name, width = name+"Masked", "cols ≤ "+width
	}
	TEXT(name, NOSPLIT, "func(c, a, b *float32, cStride, aStride, aStep, bStride, rows, depth, cols int, add bool)")
	Doc(fmt.Sprintf("%s multiplies a panel of %s columns, %d row(s) at a time.", name, width, rows))
	Pragma("noescape")

	param := func(name string) Register { return Load(Param(name), GP64()) }
	stride := func(name string) Register {
		r := param(name)
		SHLQ(Imm(2), r)
		return r
	}
	masks := make([]VecVirtual, vectors)
	if masked {
		masks = firstLanes(param("cols"), vectors)
	}
	c, a, left := param("c"), param("a"), param("rows")
	cStride, aStride, aStep, bStride := stride("cStride"), stride("aStride"), stride("aStep"), stride("bStride")
	aStride3 := GP64()
	LEAQ(Mem{Base: aStride, Index: aStride, Scale: 2}, aStride3)

	sums := make([]VecVirtual, rows*vectors)
	for i := range sums {
		sums[i] = YMM()
	}
	// eachOfC visits the tile's vectors in memory, and returns the row after them.
	eachOfC := func(visit func(m Mem, sum, mask VecVirtual)) Register {
		row := GP64()
		MOVQ(c, row)
		for i := range rows {
			for v := range vectors {
				visit(Mem{Base: row, Disp: v * vector}, sums[i*vectors+v], masks[v])
			}
			ADDQ(cStride, row)
		}
		return row
	}

	Label("tile")
	for _, sum := range sums {
		VXORPS(sum, sum, sum)
	}
	add := Load(Param("add"), GP8())
	TESTB(add, add)
	JZ(LabelRef("start"))
	eachOfC(func(m Mem, sum, mask VecVirtual) { move(m, sum, mask) })

	Label("start")
	ak, bk, k := GP64(), param("b"), param("depth")
	MOVQ(a, ak)
	aRows := []Mem{
		{Base: ak},
		{Base: ak, Index: aStride, Scale: 1},
		{Base: ak, Index: aStride, Scale: 2},
		{Base: ak, Index: aStride3, Scale: 1},
	}

	Label("step")
	b := make([]VecVirtual, vectors)
	for i := range rows {
		aik := YMM()
		VBROADCASTSS(aRows[i], aik)
		for v := range vectors {
			if i == 0 {
				b[v] = YMM()
				move(Mem{Base: bk, Disp: v * vector}, b[v], masks[v])
			}
			VFMADD231PS(aik, b[v], sums[i*vectors+v])
		}
	}
	ADDQ(aStep, ak)
	ADDQ(bStride, bk)
	DECQ(k)
	JNZ(LabelRef("step"))

	MOVQ(eachOfC(func(m Mem, sum, mask VecVirtual) { move(sum, m, mask) }), c)
	LEAQ(Mem{Base: a, Index: aStride, Scale: uint8(rows)}, a)
	SUBQ(Imm(uint64(rows)), left)
	JG(LabelRef("tile"))
	VZEROUPPER()
	RET()
}
