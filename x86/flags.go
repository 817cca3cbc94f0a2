package x86

import "strings"

// Flags is a set of the bits of rflags that ordinary code uses.
type Flags uint8

// The flags.
const (
	CF Flags = 1 << iota
	PF
	AF
	ZF
	SF
	OF
	DF

	StatusFlags = CF | PF | AF | ZF | SF | OF
	AllFlags    = StatusFlags | DF
)

var flagNames = [...]string{"cf", "pf", "af", "zf", "sf", "of", "df"}

func (f Flags) String() string {
	var names []string
	for i, name := range flagNames {
		if f>>i&1 != 0 {
			names = append(names, name)
		}
	}
	return "{" + strings.Join(names, " ") + "}"
}

// Cond is a condition code, numbered as the processor numbers it.
type Cond uint8

// The conditions. B, AE, BE and A are unsigned; L, GE, LE and G are signed.
const (
	CondO Cond = iota
	CondNO
	CondB
	CondAE
	CondE
	CondNE
	CondBE
	CondA
	CondS
	CondNS
	CondP
	CondNP
	CondL
	CondGE
	CondLE
	CondG
)

// Negate returns the condition that holds exactly when c does not.
func (c Cond) Negate() Cond { return c ^ 1 }

// Flags returns the flags that c tests.
func (c Cond) Flags() Flags {
	return [...]Flags{OF, CF, ZF, CF | ZF, SF, PF, SF | OF, ZF | SF | OF}[c>>1&7]
}

// String returns the suffix that c gives a mnemonic, such as "ne".
func (c Cond) String() string {
	return [...]string{"o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"}[c&15]
}
