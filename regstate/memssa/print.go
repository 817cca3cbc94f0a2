package memssa

import (
	"fmt"
	"strings"

	"hoist/regstate"
	"hoist/x86/cfg"
)

// Name returns how other accesses refer to a: by its id, or as liveOnEntry.
func (a *Access) Name() string {
	if a.Kind == LiveOnEntry {
		return "liveOnEntry"
	}
	return fmt.Sprint(a.ID)
}

// BlockName returns "b" and the block's number, or "outside" for where the entries are reached from.
func (s *SSA) BlockName(b cfg.BlockID) string {
	if b == s.root {
		return "outside"
	}
	return fmt.Sprintf("b%d", b)
}

// Format returns an access in LLVM's notation, followed by what it touches and, if the walker
// finds something better than its defining access, by its clobber:
//
//	7 = MemoryDef(3) rax
//	MemoryUse(9) [global 0x4010, size 4, 0 mod 16] clobber liveOnEntry
func (s *SSA) Format(a *Access) string {
	switch a.Kind {
	case LiveOnEntry:
		return a.Name()
	case Phi:
		inputs := make([]string, len(a.incoming))
		for i, input := range a.incoming {
			inputs[i] = fmt.Sprintf("{%s,%s}", s.BlockName(s.Preds(a.Block)[i]), input.Name())
		}
		return fmt.Sprintf("%s = MemoryPhi(%s) %s", a.Name(), strings.Join(inputs, ","), s.place(a))
	}
	text := fmt.Sprintf("MemoryUse(%s) %s", a.defining.Name(), s.place(a))
	if a.Kind == Def {
		text = fmt.Sprintf("%s = MemoryDef(%s) %s", a.Name(), a.defining.Name(), s.place(a))
	}
	if clobber := s.Clobber(a); clobber != a.defining {
		text += " clobber " + clobber.Name()
	}
	return text
}

func (s *SSA) place(a *Access) string {
	switch slot := int(a.Var - firstSlotVar); {
	case slot >= 0 && slot < len(s.slots):
		return fmt.Sprintf("slot%+d", s.slots[slot].Offset)
	case a.Var != Memory:
		return a.Var.Reg().String()
	case a.Where == nil:
		return "memory"
	}
	return "[" + describe(a.Where) + "]"
}

func describe(d *regstate.Descriptor) string {
	text := d.Space.String()
	if d.Space == regstate.Heap {
		text += fmt.Sprintf("#%d", d.Site)
	}
	switch {
	case !d.Exact:
	case region(d) == regstate.Global:
		text += fmt.Sprintf(" %#x", d.Offset)
	default:
		text += fmt.Sprintf("%+d", d.Offset)
	}
	if d.Size != 0 {
		text += fmt.Sprintf(", size %d", d.Size)
	}
	if d.Align.Modulus > 1 {
		text += fmt.Sprintf(", %d mod %d", d.Align.Residue, d.Align.Modulus)
	}
	return text
}
