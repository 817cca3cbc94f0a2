// Package abi is what the translator and the runtime must agree on: the heap's guarantees, the
// arguments of the runtime's entry points, and the header of a translated file with its tables.
// It is private to one version of hoist, since a translated program carries its own runtime.
//
// The runtime links this package, so what it uses of it never allocates.
package abi

import "hoist/internal/sys"

// Poison fills redzones and freed blocks. It never occurs in UTF-8 text and seldom in small
// numbers or pointers. Data that equals it costs time and is never reported.
//
// It is odd, so a loaded pointer that passes a test of its alignment is not poison either, and
// that one test serves for both.
const Poison = 0xf5

const (
	// Granule divides the address at which every block starts.
	Granule = 16
	// Redzone is the least number of poisoned bytes on each side of a block, and so the farthest
	// that two probes may be apart.
	Redzone = 16
)

// The addresses of the heap. An operand that cannot reach them needs no check.
const HeapBase, HeapEnd sys.Addr = 0x4000_0000_0000, 0x4c00_0000_0000

// Each of these is negative, and so does not compile, unless its comment holds.
const (
	_ uint = Poison%2 - 1                            // the poison is odd
	_ uint = -(Granule & (Granule - 1))              // the granule is a power of two
	_ uint = -(Redzone % Granule)                    // a redzone is whole granules
	_ uint = uint(HeapBase>>32) - 1                  // no 32-bit address is the heap's
	_ uint = -uint((HeapBase | HeapEnd) % (1 << 40)) // the top bits of an address tell whether it is the heap's
)
