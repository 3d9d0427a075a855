package work

import (
	"math"
	"math/cmplx"

	"github.com/halometer/halometer/internal/pattern"
	"github.com/halometer/halometer/lattice"
)

type (
	colour [3]complex128
	spinor [4]colour
	matrix [3]colour // by rows
)

// fields are the operator's inputs, as functions of the global coordinate.
type fields interface {
	link(site lattice.Coord, mu int) matrix
	spinor(site lattice.Coord) spinor
}

// seeded is pseudo-random fields; each salt gives others.
type seeded struct{ salt int }

// seedOf returns the seed of one of the things that lie at a site.
func seedOf(site lattice.Coord, thing int) uint64 {
	return pattern.Seed(site[0]<<32|site[1], site[2]<<32|site[3], thing)
}

// draw returns vector k of a seed. Its parts are odd multiples of 2⁻¹⁶ between
// -1 and 1, so projecting a spinor is exact in single precision too, and a face
// can be verified to the last bit.
func draw(seed uint64, k int) (v colour) {
	re, im := pattern.Word(seed, uint64(2*k)), pattern.Word(seed, uint64(2*k+1))
	for c := range v {
		v[c] = complex((float64(int16(re>>(16*c)))+0.5)/(1<<15), (float64(int16(im>>(16*c)))+0.5)/(1<<15))
	}
	return v
}

func (s seeded) spinor(site lattice.Coord) (psi spinor) {
	seed := seedOf(site, s.salt*(lattice.Dims+1)+lattice.Dims)
	for spin := range psi {
		psi[spin] = draw(seed, spin)
	}
	return psi
}

// link returns a matrix of SU(3): two orthonormal rows and their conjugate cross product.
func (s seeded) link(site lattice.Coord, mu int) (u matrix) {
	seed := seedOf(site, s.salt*(lattice.Dims+1)+mu)
	a, b := draw(seed, 0).unit(), draw(seed, 1)
	b = b.plus(-a.dot(b), a).unit()
	u[0], u[1] = a, b
	for c := range u[2] {
		u[2][c] = cmplx.Conj(a[(c+1)%3]*b[(c+2)%3] - a[(c+2)%3]*b[(c+1)%3])
	}
	return u
}

// dot returns the inner product, with v conjugated.
func (v colour) dot(w colour) complex128 {
	return cmplx.Conj(v[0])*w[0] + cmplx.Conj(v[1])*w[1] + cmplx.Conj(v[2])*w[2]
}

// plus returns v + z·w.
func (v colour) plus(z complex128, w colour) colour {
	return colour{v[0] + z*w[0], v[1] + z*w[1], v[2] + z*w[2]}
}

func (v colour) unit() colour { return colour{}.plus(complex(1/math.Sqrt(real(v.dot(v))), 0), v) }

func (u *matrix) times(v colour) (w colour) {
	for row := range u {
		w[row] = u[row][0]*v[0] + u[row][1]*v[1] + u[row][2]*v[2]
	}
	return w
}

func (u *matrix) adjoint() (a matrix) {
	for row := range u {
		for c := range u[row] {
			a[c][row] = cmplx.Conj(u[row][c])
		}
	}
	return a
}
