package watch

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/mem"
	"hoist/rt/stack"
)

const everything = sys.ReadWrite | syscall.PROT_EXEC

// Replacing drops the functions in a range that is about to be unmapped, mapped over or moved.
func Replacing(start sys.Addr, n uintptr) {
	mask := enter()
	for i := range stack.Modules() {
		if c, from, to := overlap(i, start, n); from < to && c.ensureState() {
			if c.drop(from, to); c == owner && to == sys.AddrOf(c.header) {
				Watched.Size, owner = 0, code{} // the module is going
			}
			for page := pageOf(from); page < to; page += sys.PageSize {
				if state := c.state(page); *state&known != 0 {
					*state &= protectionBits | known
					mem.Protect(page, sys.PageSize, state.protection())
					*state |= replaced
				}
			}
		}
	}
	leave(mask)
}

// drop drops the functions that overlap a range, and those whose patches do.
func (c code) drop(from, to sys.Addr) {
	first, end := c.header.SymbolsIn(c.linked(from), c.linked(to))
	c.dropFunctions(first, end)
	for _, patch := range c.header.PatchesIn(c.linked(from), c.linked(to)) {
		c.dropFunctions(c.header.SymbolsIn(patch.Entry, patch.Entry+1))
	}
}

func (c code) dropFunctions(first, end int) {
	for first < end && *c.isDropped(first) {
		first++
	}
	if first == end {
		return
	}
	functions := c.header.Functions()
	from, to := functions[first].Start, functions[end-1].End()
	for i := first; i < end; i++ {
		*c.isDropped(i) = true
	}
	// These functions may hold the island of another function's short jump. That function is dropped first.
	for _, patch := range c.header.PatchesIn(from, to) {
		if patch.At != patch.Entry {
			c.dropFunctions(c.header.SymbolsIn(patch.Entry, patch.Entry+1))
		}
	}
	// Restore the original bytes before setting traps, so that a trapped thread finds them complete. Go
	// downwards, because an island lies in the dead code after a patch, which must stay until it is gone.
	patches := c.header.PatchesIn(from, to)
	for i := len(patches) - 1; i >= 0; i-- {
		patch := &patches[i]
		if at := c.header.Loaded(patch.At); patch.At >= from && *c.state(at)&unpatched == 0 && !c.isTakenOut(at) {
			c.write(at, &patch.Original, patch.Size)
		}
	}
	c.setTraps(from, to)
	Dropped(stack.Location{Module: c.Module, Addr: from}, end-first)
	stopRelying()
}

// setTraps overwrites every translated instruction that stands for an original in a range. Guards
// and stubs stay, because a thread in one has moved rsp or borrowed registers. It meets a trap next.
func (c code) setTraps(from, to abi.Addr) {
	rows := c.header.AllRows()
	text, size := sys.AddrOf(c.header), uintptr(c.header.Index.Addr-c.header.Self)
	if !mem.Protect(text, size, everything) {
		return
	}
	for row, more := rows.Next(); more; row, more = rows.Next() {
		if row.Kind == abi.Copied {
			// Go upwards, so that no thread can see the start of an instruction without its end.
			for at := row.Start; at < row.End && row.Origin < to && row.OriginOf(row.End) > from; at++ {
				*sys.At[byte](c.header.Loaded(at)) = abi.Trap
			}
		} else if row.Kind.IsOriginal() && from <= row.Origin && row.Origin < to {
			*sys.At[byte](c.header.Loaded(row.Start)) = abi.Trap
		}
	}
	mem.Protect(text, size, syscall.PROT_READ|syscall.PROT_EXEC)
}

// write replaces a few bytes of original code at once, since other threads may be running it.
func (c code) write(at sys.Addr, bytes *[abi.MaxPatch]byte, size uint8) {
	last := at + sys.Addr(size) - 1
	for page := pageOf(at); page <= last; page += sys.PageSize {
		if !mem.Protect(page, sys.PageSize, c.state(page).protection()|sys.ReadWrite) {
			return // no longer mapped
		}
	}
	wordAt := min(at, pageOf(last)+sys.PageSize-8)
	word := *sys.At[[8]byte](wordAt)
	copy(word[at-wordAt:], bytes[:size])
	*sys.At[uint64](wordAt) = *sys.At[uint64](sys.AddrOf(&word))
	for page := pageOf(at); page <= last; page += sys.PageSize {
		if !c.isOpen(page) {
			mem.Protect(page, sys.PageSize, c.state(page).protection())
		}
	}
}

// showPatches puts in, or takes out, the jumps that start in a range and lead to live translations.
func (c code) showPatches(from, to sys.Addr, shown bool) {
	for _, patch := range c.header.PatchesIn(c.linked(from), c.linked(to)) {
		at, entry := c.header.Loaded(patch.At), c.header.Loaded(patch.Entry)
		if at < from || c.has(entry, entry+1, true) {
			continue
		}
		if shown {
			c.write(at, &patch.Jump, patch.Size)
		} else {
			c.write(at, &patch.Original, patch.Size)
		}
	}
}

// leaveTranslation sends a thread that has met a trap to the same place in the original.
func leaveTranslation(context *sys.Context) bool {
	m, row, found := stack.RowAt(context.PC)
	if !found || m.CodeState == 0 || !row.Kind.IsOriginal() || *sys.At[byte](context.PC) != abi.Trap {
		return false
	}
	c := code{m, m.Header()}
	original := c.header.Loaded(row.OriginOf(c.linked(context.PC)))
	if !c.has(original, original+1, true) {
		return false // the program's own hlt
	}
	// A program that saved an entry's bytes saved our jump, and putting that back would loop.
	for _, patch := range c.header.PatchesIn(c.linked(original), c.linked(original)+1) {
		at := c.header.Loaded(patch.At)
		if sys.Readable(at&^7) && sys.String(at, uintptr(patch.Size)) == sys.String(sys.AddrOf(&patch.Jump), uintptr(patch.Size)) {
			c.write(at, &patch.Original, patch.Size)
		}
	}
	c.redirectCall(context, original)
	context.PC = original
	return true
}

// redirectCall points a direct call of a dropped function at the original, so that it traps only once.
func (c code) redirectCall(context *sys.Context, original sys.Addr) {
	const callOpcode, callSize = 0xe8, 5
	returnTo := *sys.At[sys.Addr](context.SP)
	m, row, found := stack.RowAt(returnTo - 1)
	if !found || m != c.Module || row.Kind != abi.Call || row.End-row.Start != callSize || *sys.At[byte](returnTo - callSize) != callOpcode {
		return
	}
	// The call must be known to lead here with nothing but guards between.
	field := returnTo - 4
	_, callee, _ := stack.RowAt(returnTo + sys.Addr(*sys.At[int32](field)))
	if callee.Origin != c.linked(original) || field%sys.CacheLine > sys.CacheLine-4 || !mem.Protect(pageOf(field), sys.PageSize, everything) {
		return
	}
	*sys.At[int32](field) = int32(original - returnTo)
	mem.Protect(pageOf(field), sys.PageSize, syscall.PROT_READ|syscall.PROT_EXEC)
}
