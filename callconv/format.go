package callconv

import (
	"fmt"
	"strings"

	"hoist/x86"
	"hoist/x86/cfg"
)

// String returns a signature such as "(rdi, xmm0, ...) -> rax".
func (s Signature) String() string { return s.format(s.Params.Locations()) }

func (s Signature) format(params []string) string {
	if s.Variadic {
		params = append(params, "...")
	}
	text := "(" + strings.Join(params, ", ") + ")"
	if s.Results != (Results{}) {
		text += " -> " + strings.Join(s.Results.Locations(), ", ")
	}
	return text
}

// String returns the call's signature with its constants, such as "(rdi=24) -> rax".
func (c Call) String() string {
	params := c.Params.Locations()
	for _, constant := range c.Constants {
		params[paramIndex(constant.Reg)] += "=" + constant.String()
	}
	return c.format(params)
}

// String returns a small number in decimal, and an address after "&".
func (c Constant) String() string {
	const small = 1 << 16
	switch {
	case c.InImage:
		return "&" + x86.Addr(c.Value).String()
	case c.Value > -small && c.Value < small:
		return fmt.Sprint(c.Value)
	}
	return fmt.Sprintf("%#x", c.Value)
}

// Indirect reports whether the callee is decided by a pointer in the program.
func (c Call) Indirect() bool { return c.Callee == cfg.Callee{} }

// Name returns the callee's symbol, or failing that the best description of it.
func (c Call) Name() string {
	switch callee := c.Callee; {
	case callee.Name != "":
		return callee.Name
	case callee.Func != nil && callee.Func.Entry == callee.Addr:
		return callee.Func.String()
	case callee.Addr != 0:
		return callee.Addr.String()
	case callee.Slot != 0:
		return "*" + callee.Slot.String()
	}
	return "*"
}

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
