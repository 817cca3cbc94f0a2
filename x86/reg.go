package x86

import (
	"iter"
	"math/bits"
	"strconv"
	"strings"
)

// Reg is a whole architectural register: RAX also stands for eax, ax, al and ah,
// and V0 for xmm0, ymm0 and zmm0.
type Reg uint8

// The general registers, in encoding order.
const (
	NoReg Reg = iota
	RAX
	RCX
	RDX
	RBX
	RSP
	RBP
	RSI
	RDI
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
)

// The vector registers.
const (
	V0 Reg = R15 + 1 + iota
	V1
	V2
	V3
	V4
	V5
	V6
	V7
	V8
	V9
	V10
	V11
	V12
	V13
	V14
	V15
	V16
	V17
	V18
	V19
	V20
	V21
	V22
	V23
	V24
	V25
	V26
	V27
	V28
	V29
	V30
	V31
)

// The mask registers, and the rest.
const (
	K0 Reg = V31 + 1 + iota
	K1
	K2
	K3
	K4
	K5
	K6
	K7
	X87 // the whole x87 and MMX file, with its control, status and tag words
	RIP // only ever the base of a Mem; never in Reads or Writes

	// NumRegs is the length of an array indexed by Reg.
	NumRegs = int(RIP) + 1
)

// GPR returns the general register with hardware number n.
func GPR(n int) Reg { return RAX + Reg(n) }

// Vector returns the vector register with hardware number n.
func Vector(n int) Reg { return V0 + Reg(n) }

// IsGPR reports whether r is one of RAX to R15.
func (r Reg) IsGPR() bool { return RAX <= r && r <= R15 }

// IsVector reports whether r is one of V0 to V31.
func (r Reg) IsVector() bool { return V0 <= r && r <= V31 }

// IsMask reports whether r is one of K0 to K7.
func (r Reg) IsMask() bool { return K0 <= r && r <= K7 }

// Num returns the number that encodes r within its class.
func (r Reg) Num() int {
	switch {
	case r.IsGPR():
		return int(r - RAX)
	case r.IsVector():
		return int(r - V0)
	case r.IsMask():
		return int(r - K0)
	}
	return 0
}

func (r Reg) String() string {
	switch {
	case RAX <= r && r <= RDI:
		return [...]string{"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"}[r-RAX]
	case r.IsGPR():
		return "r" + strconv.Itoa(r.Num())
	case r.IsVector():
		return "v" + strconv.Itoa(r.Num())
	case r.IsMask():
		return "k" + strconv.Itoa(r.Num())
	case r == X87:
		return "x87"
	case r == RIP:
		return "rip"
	}
	return "none"
}

// RegSet is a set of registers: bit r stands for Reg r. Combine sets with |, & and &^.
type RegSet uint64

// The register classes.
const (
	GPRs    RegSet = (1<<16 - 1) << RAX
	Vectors RegSet = (1<<32 - 1) << V0
	Masks   RegSet = (1<<8 - 1) << K0
	AllRegs RegSet = GPRs | Vectors | Masks | 1<<X87
)

// Regs returns the set of the given registers. NoReg and RIP are left out.
func Regs(regs ...Reg) RegSet {
	var s RegSet
	for _, r := range regs {
		s = s.With(r)
	}
	return s
}

// Has reports whether r is in s.
func (s RegSet) Has(r Reg) bool { return s>>r&1 != 0 }

// With returns s with r added. Adding NoReg or RIP changes nothing.
func (s RegSet) With(r Reg) RegSet { return s | 1<<r&AllRegs }

// Without returns s with r removed.
func (s RegSet) Without(r Reg) RegSet { return s &^ (1 << r) }

// Len returns the number of registers in s.
func (s RegSet) Len() int { return bits.OnesCount64(uint64(s)) }

// All yields the registers of s in increasing order.
func (s RegSet) All() iter.Seq[Reg] {
	return func(yield func(Reg) bool) {
		for rest := s; rest != 0; rest &= rest - 1 {
			if !yield(Reg(bits.TrailingZeros64(uint64(rest)))) {
				return
			}
		}
	}
}

func (s RegSet) String() string {
	var names []string
	for r := range s.All() {
		names = append(names, r.String())
	}
	return "{" + strings.Join(names, " ") + "}"
}
