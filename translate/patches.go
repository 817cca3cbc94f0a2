package translate

import (
	"cmp"
	"encoding/binary"
	"slices"

	"hoist/abi"
	"hoist/translate/elfout"
	"hoist/translate/emit"
	"hoist/x86"
	"hoist/x86/asm"
	"hoist/x86/cfg"
	"hoist/x86/unwind"
)

// A patch is written over original code, to lead from an entry to its translation.
type patch struct {
	at, entry x86.Addr
	size      int
	next      x86.Addr // where a short jump leads
}

// A patcher redirects each entry that a pointer may reach to its translation. It takes the
// first of these that fits:
//
//  1. a long jump;
//  2. nothing, if the code there reaches a return or another entry with nothing to check;
//  3. a short jump to a long one on an island nearby, by way of more short ones if need be;
//  4. a trap, which costs a signal.
//
// A label gets neither a chain nor a trap. An interpreter such as gforth copies the code between
// its labels if two builds of it are equal, and a copied patch would lead nowhere. The function's
// own jumps look such a label up instead.
type patcher struct {
	*job
	patches []patch
	taken   map[x86.Addr]bool
	// redirected holds the entries that have a long jump.
	redirected map[x86.Addr]bool
	rows       map[*unwind.FDE]unwind.Rows
}

// planPatches decides the patches, and marks as stranded the entries that need one and have no room.
func (j *job) planPatches() error {
	p := patcher{job: j, taken: map[x86.Addr]bool{}, redirected: map[x86.Addr]bool{}, rows: map[*unwind.FDE]unwind.Rows{}}
	for _, addr := range []x86.Addr{j.Hooks.GoSyscall, j.Hooks.GoExit} {
		if addr != 0 {
			p.add(patch{at: addr, entry: addr, size: abi.LongJump})
		}
	}
	var cramped []cfg.Entry
	for _, fn := range j.Program.Funcs {
		if !j.Translated[fn.ID] || j.outcomes != nil && j.outcomes[fn.ID].failure != nil {
			continue
		}
		for _, entry := range fn.Entries {
			switch {
			case !entry.Patchable:
			case entry.Kind == cfg.Label && fn.BlockInsts(entry.Block)[0].Flow == x86.Return:
				// The runtime knows a cancellable system call by the return that follows it, which glibc labels.
			case j.Program.PatchRoom(entry.Addr) >= abi.LongJump:
				p.add(patch{at: entry.Addr, entry: entry.Addr, size: abi.LongJump})
				p.redirected[entry.Addr] = true
			case p.needsNoPatch(fn, entry):
			default:
				cramped = append(cramped, entry)
				p.take(entry.Addr, abi.ShortJump)
			}
		}
	}
	j.Stranded = map[x86.Addr]bool{}
	for _, entry := range cramped {
		room := j.Program.PatchRoom(entry.Addr)
		switch {
		case room >= abi.ShortJump && p.bridge(entry):
		case room >= abi.TrapSize && !isOnlyLabel(entry) && !j.Hooks.LoaderOnly():
			p.add(patch{at: entry.Addr, entry: entry.Addr, size: abi.TrapSize})
		case j.Hooks.Replaces(entry.Addr):
			return Refusal("there is no room to replace " + j.img.NameAt(entry.Addr))
		default:
			j.Stranded[entry.Addr] = true
		}
	}
	j.patches = p.patches
	return nil
}

func isOnlyLabel(entry cfg.Entry) bool {
	return entry.Kind&cfg.Label != 0 && entry.Kind&cfg.FuncStart == 0
}

func (p *patcher) add(new patch) {
	p.take(new.at, new.size)
	p.patches = append(p.patches, new)
}

func (p *patcher) take(at x86.Addr, size int) {
	for i := range x86.Addr(size) {
		p.taken[at+i] = true
	}
}

// needsNoPatch reports whether the code at an entry reaches a return, or another function's start,
// with nothing to check on the way.
func (p *patcher) needsNoPatch(fn *cfg.Func, entry cfg.Entry) bool {
	block, insts := &fn.Blocks[entry.Block], fn.BlockInsts(entry.Block)
	last, next := &insts[len(insts)-1], block.Next
	if last.Flow == x86.Jump {
		next = last.Target()
	}
	ends := last.Flow == x86.Return || last.Flow == x86.Stop
	if ends || last.Flow == x86.Jump {
		insts = insts[:len(insts)-1]
	}
	needsCheck := func(in x86.Inst) bool {
		return in.Flow != x86.Next || in.Op == x86.SYSCALL || in.HasAccess() && (in.Op != x86.PUSH || in.MemArg() >= 0)
	}
	if p.Hooks.Has(entry.Addr) || slices.ContainsFunc(insts, needsCheck) {
		return false
	}
	if ends {
		return true
	}
	into := p.Program.FuncAt(next)
	return into != nil && !isOnlyLabel(entry) && slices.ContainsFunc(into.Entries, func(e cfg.Entry) bool {
		return e.Addr == next && e.Patchable && !isOnlyLabel(e)
	})
}

// writePatches gives the patches their bytes, and returns the runtime's table of them.
func (j *job) writePatches(linker *asm.Linker) (table []abi.Patch) {
	for _, p := range j.patches {
		target := p.next
		if target == 0 {
			target, _ = linker.Lookup(emit.EntrySymbol(p.entry))
		}
		code, distance := []byte{abi.Trap}, uint32(target-p.at-x86.Addr(p.size))
		switch p.size {
		case abi.ShortJump:
			code = []byte{0xeb, byte(distance)}
		case abi.LongJump:
			code = binary.LittleEndian.AppendUint32([]byte{0xe9}, distance)
		}
		j.result.file.Patches = append(j.result.file.Patches, elfout.Patch{Addr: p.at, Bytes: code})
		row := abi.Patch{At: abi.Addr(p.at), Entry: abi.Addr(p.entry), Target: abi.Addr(target), Size: uint8(p.size)}
		copy(row.Jump[:], code)
		copy(row.Original[:p.size], j.img.At(p.at))
		table = append(table, row)
	}
	slices.SortFunc(table, func(a, b abi.Patch) int { return cmp.Compare(a.At, b.At) })
	return table
}
