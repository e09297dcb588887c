package model

import (
	"math/rand/v2"

	"github.com/eegstream/eegstream/internal/kernel"
)

// gaussian implements Gaussian visible units. Their mean A + 𝒢(g) is linear in
// the gates, so scores and Gibbs chains need only these tables, never a tensor.
type gaussian struct {
	*tables
	grams []kernel.Matrix // Gₙ = WⁿᵀWⁿ
	gram  kernel.Matrix   // G, their elementwise product: u(𝒢(g)) = G·g
	biasZ kernel.Matrix   // A·R
	biasU []float32       // u(A)

	// A folded value stands for rowCounts·colCounts pixels. Their distance from
	// σA is its distance from their mean in centre, plus their own spread.
	rowCounts, colCounts []float32
	centre               kernel.Matrix
	spread               []float64 // by row of centre
}

func newGaussian(t *tables) visibleUnits {
	g := &gaussian{
		tables:    t,
		gram:      newMatrix(t.Factors, t.Factors),
		biasZ:     t.full.newScratch(),
		biasU:     make([]float32, t.Factors),
		rowCounts: t.input.rows.counts(),
		colCounts: t.input.cols.counts(),
		centre:    t.input.matrix(make([]float32, t.inputLen)),
	}
	g.spread = make([]float64, g.centre.Rows)
	for range t.Modes {
		g.grams = append(g.grams, newMatrix(t.Factors, t.Factors))
	}
	return g
}

func (g *gaussian) refresh(p pool) {
	for n := range g.Modes {
		kernel.TMul(g.grams[n], g.mode(n), g.mode(n))
	}
	fill(g.gram.Data, 1)
	for _, gram := range g.grams {
		kernel.Product(g.gram.Data, g.gram.Data, gram.Data)
	}
	bias := g.full.matrix(g.VisibleBias)
	p.blocks(bias.Rows, rowBlock, func(lo, hi int) {
		kernel.Mul(rows(g.biasZ, lo, hi), rows(bias, lo, hi), g.full.cols.table)
	})
	g.full.reduce(g.biasU, g.biasZ, 1)
	p.each(g.centre.Rows, func(_, i int) { g.foldBias(i) })
}

func (g *gaussian) mode(n int) kernel.Matrix {
	return kernel.Dense(g.Modes[n], g.Shape[n], g.Factors)
}

// foldBias computes row i of centre and spread.
func (g *gaussian) foldBias(i int) {
	bias, centre, index := g.full.matrix(g.VisibleBias), g.centre.Row(i), g.input.cols.index
	clear(centre)
	for r, folded := range g.input.rows.index {
		if folded == i {
			for j, a := range bias.Row(r)[:len(index)] {
				centre[index[j]] += a
			}
		}
	}
	for j, count := range g.colCounts {
		centre[j] *= g.Sigma / (g.rowCounts[i] * count)
	}
	var spread float64
	sigma := g.Sigma
	for r, folded := range g.input.rows.index {
		if folded == i {
			for j, a := range bias.Row(r)[:len(index)] {
				d := float64(sigma*a - centre[index[j]])
				spread += d * d
			}
		}
	}
	g.spread[i] = spread
}

func (g *gaussian) check([]float32) error { return nil }

func (g *gaussian) activate(x []float32) { rescale(x, g.Sigma) }

func (g *gaussian) inputFor(mean float64) float64 { return mean / float64(g.Sigma) }

func (g *gaussian) sample(x []float32, rng *rand.Rand) {
	for i := range x {
		x[i] += g.Sigma * float32(rng.NormFloat64())
	}
}

// score uses, for X = V/σ,
//
//	|X − A − 𝒢(g)|² = |X − A|² − 2g·(u(X) − u(A)) + gᵀGg.
func (g *gaussian) score(e *Evaluator, v []float32) (squares, energy float64) {
	var distance float64 // |V − σA|²
	x := g.input.matrix(v)
	for i, count := range g.rowCounts {
		distance += float64(count)*float64(kernel.Distance(x.Row(i), g.centre.Row(i), g.colCounts)) + g.spread[i]
	}
	kernel.Mul(row(e.spare), row(e.g), g.gram)
	var change float64
	for f, gate := range e.g {
		change += float64(gate) * (float64(e.spare[f]) - 2*(float64(e.u[f])-float64(g.biasU[f])))
	}
	variance := float64(g.Sigma) * float64(g.Sigma)
	return max(0, distance+variance*change), distance / variance / 2
}
