// Package kernel holds the float32 arithmetic that the pipeline spends its time in.
package kernel

import "math"

// Path names the kernels in use: "avx2" or "go".
func Path() string { return "go" }

// Mul sets c = a·b.
func Mul(c, a, b Matrix) { mul(c, a, b, a.Stride, 1, false) }

// MulAdd sets c += a·b.
func MulAdd(c, a, b Matrix) { mul(c, a, b, a.Stride, 1, true) }

// TMul sets c = aᵀ·b.
func TMul(c, a, b Matrix) { mul(c, a, b, 1, a.Stride, false) }

// TMulAdd sets c += aᵀ·b.
func TMulAdd(c, a, b Matrix) { mul(c, a, b, 1, a.Stride, true) }

func mul(c, a, b Matrix, row, step int, add bool) {
	for i := range c.Rows {
		if !add {
			clear(c.Row(i))
		}
		for k := range b.Rows {
			Axpy(c.Row(i), a.Data[i*row+k*step], b.Row(k))
		}
	}
}

// Axpy sets y += a·x.
func Axpy(y []float32, a float32, x []float32) {
	for i := range y {
		y[i] += a * x[i]
	}
}

// Product sets dst = a∘b.
func Product(dst, a, b []float32) {
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

// ProductAdd sets dst += a∘b.
func ProductAdd(dst, a, b []float32) {
	for i := range dst {
		dst[i] += a[i] * b[i]
	}
}

// Standardise sets dst = (x−mean)∘scale.
func Standardise(dst, x, mean, scale []float32) {
	for i := range dst {
		dst[i] = (x[i] - mean[i]) * scale[i]
	}
}

// Distance returns Σ w(a−b)².
func Distance(a, b, w []float32) float32 {
	var sum float64
	for i := range a {
		d := a[i] - b[i]
		sum += float64(w[i] * d * d)
	}
	return float32(sum)
}

// Sigmoid sets dst = 1/(1+exp(−x)).
func Sigmoid(dst, x []float32) {
	for i := range dst {
		dst[i] = float32(1 / (1 + math.Exp(-float64(x[i]))))
	}
}

// MinMax sets lo = min(lo, x) and hi = max(hi, x).
func MinMax(lo, hi, x []float32) {
	for i, v := range x {
		lo[i], hi[i] = min(lo[i], v), max(hi[i], v)
	}
}

// AdamStep holds one step's settings, with the bias correction folded in.
type AdamStep struct{ Rate, Beta1, Beta2, Epsilon float32 }

// Adam updates the moments m and v with gradient g, then ascends w.
func Adam(w, m, v, g []float32, s AdamStep) {
	for i := range w {
		m[i] = s.Beta1*m[i] + (1-s.Beta1)*g[i]
		v[i] = s.Beta2*v[i] + (1-s.Beta2)*g[i]*g[i]
		w[i] += s.Rate * m[i] / (float32(math.Sqrt(float64(v[i]))) + s.Epsilon)
	}
}
