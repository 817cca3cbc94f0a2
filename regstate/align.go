package regstate

import "math/bits"

// maxModulus is the greatest alignment that is tracked: that of a cache line.
const maxModulus = 64

// Alignment says that a value leaves Residue when divided by Modulus, a power of two.
// A Modulus of 1 says nothing.
type Alignment struct{ Modulus, Residue uint8 }

// Unaligned is the Alignment that says nothing.
var Unaligned = Alignment{Modulus: 1}

// alignmentOf returns the alignment of a constant.
func alignmentOf(c int64) Alignment { return Alignment{maxModulus, uint8(c) % maxModulus} }

func congruent(modulus int, residue int64) Alignment {
	modulus = min(modulus, maxModulus)
	return Alignment{uint8(modulus), uint8(residue) & uint8(modulus-1)}
}

// Plus returns the alignment of a sum.
func (a Alignment) Plus(b Alignment) Alignment {
	return congruent(int(min(a.Modulus, b.Modulus)), int64(a.Residue)+int64(b.Residue))
}

// Times returns the alignment of a product with a constant.
func (a Alignment) Times(k int64) Alignment {
	return congruent(int(a.Modulus)<<bits.TrailingZeros64(uint64(k)|maxModulus), int64(a.Residue)*k)
}

// meet returns what holds of a value that has either alignment.
func (a Alignment) meet(b Alignment) Alignment {
	differing := a.Residue ^ b.Residue | a.Modulus | b.Modulus
	return congruent(int(differing&-differing), int64(a.Residue))
}

// and returns the alignment of a value after masking.
func (a Alignment) and(mask int64) Alignment {
	unknown := uint64(mask) &^ uint64(a.Modulus-1)
	return congruent(1<<bits.TrailingZeros64(unknown|maxModulus), int64(a.Residue)&mask)
}

// MultipleOf reports whether the value is certain to be a multiple of n, a power of two.
func (a Alignment) MultipleOf(n int) bool { return int(a.Modulus) >= n && int(a.Residue)%n == 0 }
