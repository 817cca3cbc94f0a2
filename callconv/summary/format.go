package summary

import (
	"strings"

	"hoist/x86"
)

// Factors names the registers whose product is the block's size.
func (a Allocation) Factors() (names []string) {
	for reg := range x86.Regs(a.Count, a.Size).All() {
		names = append(names, reg.String())
	}
	return names
}

// ClobberNames names the general registers in Clobbers, and then each other class that has a
// register there: "vector", "mask" and "x87".
func (s Summary) ClobberNames() []string {
	names := []string{}
	for reg := range (s.Clobbers & x86.GPRs).All() {
		names = append(names, reg.String())
	}
	for _, class := range []struct {
		regs x86.RegSet
		name string
	}{{x86.Vectors, "vector"}, {x86.Masks, "mask"}, {1 << x86.X87, "x87"}} {
		if s.Clobbers&class.regs != 0 {
			names = append(names, class.name)
		}
	}
	return names
}

// String describes the summary in one line.
func (s Summary) String() string {
	if s.NoReturn {
		return "never returns"
	}
	parts := []string{"frees nothing", "clobbers " + strings.Join(s.ClobberNames(), " ")}
	if s.MayFree {
		parts[0] = "may free or synchronise"
	}
	switch s.Clobbers {
	case 0:
		parts[1] = "clobbers nothing"
	case callerSaved:
		parts[1] = "clobbers what the ABI allows"
	}
	if s.Fresh.Exists() {
		block := "returns a fresh block of " + strings.Join(s.Fresh.Factors(), "*") + " bytes"
		if s.Fresh.MayBeNull {
			block += " or null"
		}
		parts = append(parts, block)
	}
	if s.FlagsIn != 0 {
		parts = append(parts, "takes flags "+s.FlagsIn.String())
	}
	if s.FlagsOut != 0 {
		parts = append(parts, "gives flags "+s.FlagsOut.String())
	}
	return strings.Join(parts, "; ")
}
