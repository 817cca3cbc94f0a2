// Package emit turns a function and its plan into machine code. It gives a Unit: an object to link,
// with the unwind tables and the map back to the original for each stretch of its code.
package emit

import (
	"hoist/abi"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/unwind"
)

// The sections of a Unit.
const (
	Hot      = "hot"      // the fast copies
	Cold     = "cold"     // the fast copies of what the compiler took to be cold
	Slow     = "slow"     // stubs and exact copies
	Tracking = "tracking" // the tracking copies
	Tables   = "tables"   // constants
	Pointers = "pointers" // addresses that the runtime relocates
	Slots    = "slots"    // the runtime's entries, to which it adds its own address
)

// A Unit is the translation of one function, or a module's glue.
type Unit struct {
	Object    *asm.Object
	Fragments []Fragment
	Demands   []Demand
	// Thunks are the routines of the glue that the code calls.
	Thunks []Thunk
	// Steps are those that the tracking copy is the first of its Emitter to name, and Crossings its ways in.
	Steps     []Step
	Crossings []Crossing
	// Escapes are indirect jumps that may reach original code for want of a table copy.
	Escapes []x86.Addr
}

// A Fragment is a contiguous stretch of a unit's code.
type Fragment struct {
	asm.Location
	Size   uint32
	Name   string           // of glue; empty for a function's code
	Unwind *unwind.Fragment // nil if the original has no unwind entry
	Rows   abi.RowWriter
	Places []Place // if the module keeps them
}

// A Demand is an instruction that faults unless its operand is aligned. Its At is left to the linker.
type Demand struct {
	asm.Location
	abi.Demand
}

// EntrySymbol names the translation of one of a function's entries.
func EntrySymbol(addr x86.Addr) asm.Symbol { return asm.Keyed("entry", addr) }

// bodySymbol names the same place, but past the hook that stands at the entry, if there is one.
func bodySymbol(addr x86.Addr) asm.Symbol { return asm.Keyed("body", addr) }
