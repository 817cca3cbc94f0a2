package cfg

import (
	"debug/elf"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"hoist/x86"
	"hoist/x86/image"
)

// index serves the queries on a Program.
type index struct {
	parts []ownedPart // sorted by address
	uses  byteMap[use]
}

type ownedPart struct {
	Range
	owner *Func
}

// FuncAt returns the function with a part that holds addr, or nil.
func (p *Program) FuncAt(addr x86.Addr) *Func {
	i := lastAtOrBefore(len(p.parts), addr, func(i int) x86.Addr { return p.parts[i].Start })
	if i >= 0 && p.parts[i].Contains(addr) {
		return p.parts[i].owner
	}
	return nil
}

// SkippedAt returns the skipped range that holds addr, or nil.
func (p *Program) SkippedAt(addr x86.Addr) *Skipped {
	i := lastAtOrBefore(len(p.Skipped), addr, func(i int) x86.Addr { return p.Skipped[i].Start })
	if i >= 0 && p.Skipped[i].Contains(addr) {
		return &p.Skipped[i]
	}
	return nil
}

// StubAt returns the PLT stub that starts at addr, or nil.
func (p *Program) StubAt(addr x86.Addr) *Stub { return stubAt(p.Stubs, addr) }

func stubAt(stubs []Stub, addr x86.Addr) *Stub {
	if len(stubs) == 0 || addr < stubs[0].Addr || addr > stubs[len(stubs)-1].Addr {
		return nil
	}
	if i := lastAtOrBefore(len(stubs), addr, func(i int) x86.Addr { return stubs[i].Addr }); stubs[i].Addr == addr {
		return &stubs[i]
	}
	return nil
}

// Find returns the function that a user names by a symbol, or by a hexadecimal address within it.
func (p *Program) Find(nameOrAddr string) (*Func, error) {
	var addr x86.Addr
	if sym := p.Image.Lookup(nameOrAddr); sym != nil {
		addr = sym.Addr
	} else if n, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimPrefix(nameOrAddr, "0x"), unnamedPrefix), 16, 64); err == nil && strings.ContainsAny(nameOrAddr, "0123456789") {
		addr = x86.Addr(n)
	} else {
		return nil, fmt.Errorf("no function is named %q; in a stripped file, give its address", nameOrAddr)
	}
	if f := p.FuncAt(addr); f != nil {
		return f, nil
	}
	if s := p.SkippedAt(addr); s != nil {
		return nil, fmt.Errorf("%q was skipped: %s", nameOrAddr, s.Reason)
	}
	return nil, fmt.Errorf("%q is not in a function", nameOrAddr)
}

// Callee resolves a call or a jump that leaves its function.
func (p *Program) Callee(in *x86.Inst) Callee {
	addr, slot := destination(in, p.Stubs)
	callee := Callee{Addr: addr, Slot: slot}
	if slot != 0 {
		sym := p.Image.SlotSymbol(slot)
		if sym != nil {
			callee.Name, callee.Interposable = sym.Name, sym.Interposable
		}
		switch target, constant := p.Image.Pointer(slot); {
		case !isLoaderSlot(p.Image, slot):
			return Callee{}
		case constant:
			callee.Addr = target
		case sym != nil && sym.Defined && sym.Kind == image.Func:
			callee.Addr = sym.Addr
		}
	}
	if callee.Addr == 0 {
		return callee
	}
	callee.Func = p.FuncAt(callee.Addr)
	if callee.Name == "" && callee.Func != nil && callee.Func.Entry == callee.Addr {
		callee.Name = callee.Func.Name
	} else if callee.Name == "" {
		callee.Name = p.Image.NameAt(callee.Addr)
	}
	return callee
}

// destination returns where a call or jump goes: to an address, or through a word at a fixed
// address, itself or by way of a PLT stub. Both are zero if it is neither.
func destination(in *x86.Inst, stubs []Stub) (addr, slot x86.Addr) {
	switch in.Flow {
	case x86.Call, x86.Jump, x86.Branch:
		if stub := stubAt(stubs, in.Target()); stub != nil {
			return 0, stub.Slot
		}
		return in.Target(), 0
	case x86.IndirectCall, x86.IndirectJump:
		if in.Args[0].Kind == x86.KindMem && in.Mem.Base == x86.RIP && in.Mem.Seg == x86.NoSeg {
			return 0, x86.Addr(in.Mem.Disp)
		}
	}
	return 0, 0
}

// isLoaderSlot tells a GOT slot or a constant from a variable, whose initial value may change.
func isLoaderSlot(img *image.Image, slot x86.Addr) bool {
	if img.ReadOnly(slot) {
		return true
	}
	r := img.RelocAt(slot)
	return r != nil && (r.Type == elf.R_X86_64_JMP_SLOT || r.Type == elf.R_X86_64_GLOB_DAT || r.Type == elf.R_X86_64_IRELATIVE)
}

// TableTarget returns the address to which entry i of a table leads.
func (p *Program) TableTarget(t *JumpTable, i int) x86.Addr {
	target, _ := tableShape{t.Addr, t.Base, t.Kind}.entry(p.Image, i)
	return target
}

const unnamedPrefix = "sub_"

// String returns the function's name, or one made from its address that Find accepts.
func (f *Func) String() string {
	if f.Name != "" {
		return f.Name
	}
	return fmt.Sprintf("%s%x", unnamedPrefix, uint64(f.Entry))
}

// BlockInsts returns the instructions of a block.
func (f *Func) BlockInsts(b BlockID) []x86.Inst { return f.Insts[f.Blocks[b].First:f.Blocks[b].End] }

// BlockAddr returns the address of a block.
func (f *Func) BlockAddr(b BlockID) x86.Addr { return f.Insts[f.Blocks[b].First].Addr }

// BlockOf returns the block that holds an instruction.
func (f *Func) BlockOf(id InstID) BlockID {
	return BlockID(sort.Search(len(f.Blocks), func(b int) bool { return f.Blocks[b].End > id }))
}

// PartAt returns the part that holds addr, or nil.
func (f *Func) PartAt(addr x86.Addr) *Part {
	for i := range f.Parts {
		if f.Parts[i].Contains(addr) {
			return &f.Parts[i]
		}
	}
	return nil
}

// blockBefore returns the last block that starts at or before addr in the same part, or NoBlock.
func (f *Func) blockBefore(addr x86.Addr) BlockID {
	part := f.PartAt(addr)
	if part == nil {
		return NoBlock
	}
	i := lastAtOrBefore(int(part.EndBlock-part.FirstBlock), addr, func(i int) x86.Addr { return f.BlockAddr(part.FirstBlock + BlockID(i)) })
	if i < 0 {
		return NoBlock
	}
	return part.FirstBlock + BlockID(i)
}

// BlockAt returns the block that starts at addr, or NoBlock.
func (f *Func) BlockAt(addr x86.Addr) BlockID {
	if b := f.blockBefore(addr); b != NoBlock && f.BlockAddr(b) == addr {
		return b
	}
	return NoBlock
}

// InstAt returns the instruction that starts at addr, or NoInst.
func (f *Func) InstAt(addr x86.Addr) InstID {
	if b := f.blockBefore(addr); b != NoBlock {
		insts := f.BlockInsts(b)
		if i := lastAtOrBefore(len(insts), addr, func(i int) x86.Addr { return insts[i].Addr }); insts[i].Addr == addr {
			return f.Blocks[b].First + InstID(i)
		}
	}
	return NoInst
}

// EntryAt returns the entry at a block, or nil if it is not one.
func (f *Func) EntryAt(b BlockID) *Entry {
	if i, ok := slices.BinarySearchFunc(f.Entries, b, func(e Entry, b BlockID) int { return int(e.Block - b) }); ok {
		return &f.Entries[i]
	}
	return nil
}

// TableAt returns the table of an indirect jump, with the first of its loads, or nil if it has none.
func (f *Func) TableAt(jump InstID) *JumpTable {
	if i, ok := slices.BinarySearchFunc(f.Tables, jump, func(t JumpTable, id InstID) int { return int(t.Jump - id) }); ok {
		return &f.Tables[i]
	}
	return nil
}
