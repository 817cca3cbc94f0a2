// Package signature estimates the parameters and results of functions and calls. It may be wrong.
package signature

import (
	"fmt"
	"slices"

	"hoist/x86"
)

// How many parameters System V passes in registers.
const (
	MaxInts    = 6
	MaxVectors = 8
)

const slotSize = 8

// paramRegs lists the integer parameters, the vector ones, and rax, whose low byte counts the
// vector arguments of a variadic call.
var paramRegs = [...]x86.Reg{
	x86.RDI, x86.RSI, x86.RDX, x86.RCX, x86.R8, x86.R9,
	x86.V0, x86.V1, x86.V2, x86.V3, x86.V4, x86.V5, x86.V6, x86.V7, x86.RAX,
}

const raxIndex = len(paramRegs) - 1

func paramIndex(reg x86.Reg) int { return slices.Index(paramRegs[:], reg) }

var resultRegs = [...]x86.Reg{x86.RAX, x86.RDX, x86.V0, x86.V1}

// Params counts parameter locations. The ABI fills each sequence from its start,
// so a count includes the unread locations below the last used one.
type Params struct {
	Ints    int // of rdi, rsi, rdx, rcx, r8, r9
	Vectors int // of xmm0 to xmm7
	Stack   int // 8-byte slots above the return address
}

// Covers reports whether p has every location that other has.
func (p Params) Covers(other Params) bool { return p.union(other) == p }

func (p Params) union(other Params) Params {
	return Params{max(p.Ints, other.Ints), max(p.Vectors, other.Vectors), max(p.Stack, other.Stack)}
}

// Locations names the locations, such as "rdi", "xmm0" and "stack+8". It is never nil.
func (p Params) Locations() []string {
	names := registerNames(paramRegs[:p.Ints], p.Vectors)
	for slot := range p.Stack {
		names = append(names, fmt.Sprintf("stack+%d", slot*slotSize))
	}
	return names
}

// Results counts the registers that carry a result.
type Results struct {
	Ints    int  // of rax, rdx
	Vectors int  // of xmm0, xmm1
	X87     bool // st0
}

func (r Results) union(other Results) Results {
	return Results{max(r.Ints, other.Ints), max(r.Vectors, other.Vectors), r.X87 || other.X87}
}

// Locations names the registers. It is never nil.
func (r Results) Locations() []string {
	names := registerNames(resultRegs[:r.Ints], r.Vectors)
	if r.X87 {
		names = append(names, "st0")
	}
	return names
}

func registerNames(ints []x86.Reg, vectors int) []string {
	names := []string{}
	for _, reg := range ints {
		names = append(names, reg.String())
	}
	for n := range vectors {
		names = append(names, fmt.Sprintf("xmm%d", n))
	}
	return names
}

// with returns p extended as far as paramRegs[i].
func (p Params) with(i int) Params {
	if i < MaxInts {
		return p.union(Params{Ints: i + 1})
	}
	return p.union(Params{Vectors: i - MaxInts + 1})
}

// has reports whether p reaches paramRegs[i].
func (p Params) has(i int) bool { return i < p.Ints || i >= MaxInts && i-MaxInts < p.Vectors }

// with returns r extended as far as reg, if that is a result register.
func (r Results) with(reg x86.Reg) Results {
	switch reg {
	case x86.RAX:
		r.Ints = max(r.Ints, 1)
	case x86.RDX:
		r.Ints = 2
	case x86.V0:
		r.Vectors = max(r.Vectors, 1)
	case x86.V1:
		r.Vectors = 2
	}
	return r
}

func (r Results) has(reg x86.Reg) bool {
	return reg == x86.RAX && r.Ints > 0 || reg == x86.RDX && r.Ints > 1 ||
		reg == x86.V0 && r.Vectors > 0 || reg == x86.V1 && r.Vectors > 1
}

// Signature is the best estimate of how a function is called.
type Signature struct {
	Params   Params // of a variadic function, the named ones
	Results  Results
	Variadic bool
}
