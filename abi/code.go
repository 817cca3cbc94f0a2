package abi

import (
	"unsafe"

	"hoist/internal/sys"
)

// A Symbol is a contiguous part of a function of the original image. The table is sorted by Start.
type Symbol struct {
	Start Addr
	Size  uint32
	Name  uint32 // offset in Names of a NUL-terminated string, which may be empty
}

// End returns the address just past the symbol.
func (s Symbol) End() Addr { return s.Start + Addr(s.Size) }

// The sizes of patches.
const (
	TrapSize  = 1
	ShortJump = 2
	LongJump  = 5
	MaxPatch  = LongJump
)

// Trap is hlt, which a user process may not execute. Unlike int3, it leaves debuggers alone.
const Trap = 0xf4

// A Patch is a jump or a trap that the translator has written over original code. The table is sorted by At.
type Patch struct {
	At             Addr
	Entry          Addr // the entry that it serves; not At, if a short jump leads here
	Target         Addr // where it leads
	Size           uint8
	Original, Jump [MaxPatch]byte
	_              [5]byte
}

// WritablePages are pages of code that the file itself asks to be writable.
type WritablePages struct {
	Start, End Addr
	HasData    uint64 // 1 if variables lie on them too
}

// A Demand is an alignment requirement: a translated instruction that faults unless its operand is aligned.
// The table is sorted by At.
type Demand struct {
	At          Addr
	Disp        int32
	Base, Index uint8 // 1 + the hardware number, or 0 for none; without both, Disp is a link-time address
	Scale       uint8
	Access      uint8 // log2 of the size, and DemandWrites
}

// DemandWrites marks a Demand of a store.
const DemandWrites = 0x80

func tableOf[T any](h *Header, t Table) []T { return sys.Slice[T](h.Loaded(t.Addr), uintptr(t.Count)) }

// lastAtMost searches a sorted table whose entries start with their address. It returns the last
// entry whose address is at most key, or -1.
//
//go:noinline
func (h *Header) lastAtMost(t Table, entrySize uintptr, key Addr) int {
	low, high := uintptr(0), uintptr(t.Count)
	for low < high {
		if middle := (low + high) / 2; *sys.At[Addr](h.Loaded(t.Addr).Plus(entrySize * middle)) <= key {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return int(low) - 1
}

// Functions returns the table of symbols.
func (h *Header) Functions() []Symbol { return tableOf[Symbol](h, h.Symbols) }

// SymbolsIn returns the range of Functions that overlap the addresses from start to end.
func (h *Header) SymbolsIn(start, end Addr) (first, past int) {
	first = h.lastAtMost(h.Symbols, unsafe.Sizeof(Symbol{}), start)
	if first < 0 || h.Functions()[first].End() <= start {
		first++
	}
	return first, max(first, h.lastAtMost(h.Symbols, unsafe.Sizeof(Symbol{}), end-1)+1)
}

// SymbolAt returns the name of the function that holds a, or "".
func (h *Header) SymbolAt(a Addr) string {
	i, past := h.SymbolsIn(a, a+1)
	if i == past {
		return ""
	}
	return h.NameOf(h.Functions()[i])
}

// NameOf returns the name of one of the module's symbols.
func (h *Header) NameOf(s Symbol) string {
	return sys.CString(h.Loaded(h.Names.Addr).Plus(uintptr(s.Name)))
}

// PatchesIn returns the patches that overlap the addresses from start to end.
func (h *Header) PatchesIn(start, end Addr) []Patch {
	all := tableOf[Patch](h, h.Patches)
	first := h.lastAtMost(h.Patches, unsafe.Sizeof(Patch{}), start)
	if first < 0 || all[first].At+Addr(all[first].Size) <= start {
		first++
	}
	return all[first:max(first, h.lastAtMost(h.Patches, unsafe.Sizeof(Patch{}), end-1)+1)]
}

// WritableCode returns the pages of code that are writable from the start.
func (h *Header) WritableCode() []WritablePages { return tableOf[WritablePages](h, h.Writable) }

// DemandAt returns the demand of the translated instruction at a, or nil.
func (h *Header) DemandAt(a Addr) *Demand {
	all := tableOf[Demand](h, h.Demands)
	if i := h.lastAtMost(h.Demands, unsafe.Sizeof(Demand{}), a); i >= 0 && all[i].At == a {
		return &all[i]
	}
	return nil
}

// A RuntimeRule holds from an offset in the runtime's own code up to the next. The table is sorted by Start.
type RuntimeRule struct {
	Start Addr
	Rule  Rule
	_     uint32
}

// RuntimeRuleAt returns the rule at an offset in the runtime that a program carries.
func (h *Header) RuntimeRuleAt(offset Addr) Rule {
	return tableOf[RuntimeRule](h, h.RuntimeRules)[max(h.lastAtMost(h.RuntimeRules, unsafe.Sizeof(RuntimeRule{}), offset), 0)].Rule
}
