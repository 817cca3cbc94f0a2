package signature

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
