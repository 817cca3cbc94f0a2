package memcheck

import (
	"fmt"
	"slices"
	"strings"

	"hoist/x86"
)

// Policy says which accesses must be aligned.
type Policy uint8

// The policies.
const (
	Lenient Policy = iota // only those that the processor itself tests
	Strict                // also every scalar access: see NaturalAlignment
)

var policyNames = []string{"default", "strict"}

func (p Policy) String() string { return policyNames[p] }

// ParsePolicy is the inverse of Policy.String.
func ParsePolicy(name string) (Policy, error) {
	i := slices.Index(policyNames, name)
	if i < 0 {
		return 0, fmt.Errorf("unknown alignment policy %q: want default or strict", name)
	}
	return Policy(i), nil
}

// StackAlignment is assumed to divide rsp at every instruction.
const StackAlignment = 8

// NaturalAlignment returns the number that Strict requires to divide the address of one of an
// instruction's accesses: 2, 4 or 8, or 1 if it requires nothing. It requires nothing of vectors,
// of saved processor state, or of the slots that push, call and their kin use.
func NaturalAlignment(in *x86.Inst, a *x86.Access) int {
	const extendedReal = 10 // the processor's own alignment check asks 8 of it
	onStack := a.Implicit && (a.Mem.Base == x86.RSP || a.Mem.Base == x86.RBP)
	whole := a.Shape == x86.Plain || a.Shape == x86.Repeated || a.Shape == x86.BitString
	switch {
	case onStack || !whole || a.Mem.Seg == x86.GS:
	case a.Size == extendedReal:
		return 8
	case (a.Size == 2 || a.Size == 4 || a.Size == 8) && isScalar(in):
		return a.Size
	}
	return 1
}

// isScalar reports whether an instruction takes its memory operand as one number. Movd, movq and
// movlps do not: compilers use them for short vectors of narrower elements.
func isScalar(in *x86.Inst) bool {
	if !slices.ContainsFunc(in.Args[:], func(arg x86.Operand) bool { return arg.Kind == x86.KindReg && !arg.Reg.IsGPR() }) {
		return true
	}
	name := strings.TrimPrefix(in.Op.String(), "v")
	if source, _, converts := strings.Cut(name, "2"); converts && strings.HasPrefix(name, "cvt") {
		name = source
	}
	return !strings.HasPrefix(name, "p") && slices.Contains([]string{"ss", "sd", "sh", "si"}, name[max(0, len(name)-2):])
}
