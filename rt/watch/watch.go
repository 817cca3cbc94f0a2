// Package watch keeps stale translations from running when a program changes its own code.
//
// As a rule no store is checked: see checks.go for the exception. A page of translated code that the program may write is in truth kept
// read-only, so the processor finds every write, whoever makes it. The write is then run as a single
// step, and each function whose bytes have changed is dropped: its entries get their original bytes
// back, and its translation is filled with traps that lead to the same place in the original.
package watch

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/mem"
	"hoist/rt/stack"
)

// Dropped is told of each run of functions that is no longer checked.
var Dropped func(first stack.Location, functions int)

// lock guards everything here. A thread holds it, with signals blocked, from a write fault to the
// end of its single step.
var lock mem.Lock

// Lock returns that lock, which fork must hold.
func Lock() *mem.Lock { return &lock }

// active is set once any page has been watched or any function dropped.
var active bool

// A pageState holds the protection that the program believes a page has, and some more bits.
type pageState uint8

const (
	protectionBits pageState = syscall.PROT_READ | syscall.PROT_WRITE | syscall.PROT_EXEC
	known          pageState = 1 << 3 // otherwise the page is as it was loaded: read and execute
	// unpatched pages show their original bytes, for a program that reads code before it changes it.
	// They are not executable, so that a call through a pointer faults and still reaches the translation.
	unpatched pageState = 1 << 4
	// watched pages are read-only, though the program has made them writable.
	watched pageState = 1 << 5
	// replaced pages may since have got any protection, so their faults are the program's own.
	replaced pageState = 1 << 6
)

// protection returns what the page really gets.
func (s pageState) protection() uintptr {
	switch {
	case s&known == 0:
		return syscall.PROT_READ | syscall.PROT_EXEC
	case s&unpatched != 0:
		return syscall.PROT_READ
	case s&watched != 0:
		return uintptr(s&syscall.PROT_EXEC | syscall.PROT_READ)
	}
	return uintptr(s & protectionBits)
}

// code is a module's original code.
type code struct {
	*stack.Module
	header *abi.Header
}

func pageOf(a sys.Addr) sys.Addr { return a &^ (sys.PageSize - 1) }

func (c code) linked(a sys.Addr) abi.Addr { return abi.Addr(a - c.Bias) }

// The module's state is a byte for each page of its original image, and then one for each function.
func (c code) pageCount() uintptr { return uintptr(c.header.Self-c.header.Low)/sys.PageSize + 2 }

func (c code) ensureState() bool {
	if c.CodeState == 0 {
		c.CodeState = mem.Map(c.pageCount() + uintptr(c.header.Symbols.Count))
		active = true
	}
	return c.CodeState != 0
}

func (c code) state(a sys.Addr) *pageState {
	return sys.At[pageState](c.CodeState + (a-pageOf(c.header.Loaded(c.header.Low)))/sys.PageSize)
}

func (c code) isDropped(function int) *bool {
	return sys.At[bool](c.CodeState.Plus(c.pageCount() + uintptr(function)))
}

// overlap returns the part of a range that lies in the original image of the i'th module.
func overlap(i int, start sys.Addr, n uintptr) (c code, from, to sys.Addr) {
	m := &stack.Modules()[i]
	if c = (code{m, m.Header()}); c.header == nil {
		return c, 0, 0
	}
	return c, max(start, pageOf(c.header.Loaded(c.header.Low))), min(start.Plus(n), sys.AddrOf(c.header))
}

// codeAt returns the module whose original image holds a, if it has any state.
func codeAt(a sys.Addr) (code, bool) {
	m := stack.ModuleAt(a)
	if m == nil || m.CodeState == 0 {
		return code{}, false
	}
	return code{m, m.Header()}, a < sys.AddrOf(m.Header())
}

// Touches reports whether a range holds any of the original code of a translated function.
func Touches(start sys.Addr, n uintptr) bool {
	for i := range stack.Modules() {
		if c, from, to := overlap(i, start, n); from < to && c.hasCode(from, to) {
			return true
		}
	}
	return false
}

func (c code) hasCode(from, to sys.Addr) bool {
	first, end := c.header.SymbolsIn(c.linked(from), c.linked(to))
	return first < end
}

// has reports whether a range overlaps a function that is dropped, or one that is not.
func (c code) has(from, to sys.Addr, dropped bool) bool {
	for i, end := c.header.SymbolsIn(c.linked(from), c.linked(to)); i < end; i++ {
		if *c.isDropped(i) == dropped {
			return true
		}
	}
	return false
}

func enter() sys.Signals {
	mask := sys.SetMask(sys.AllSignals)
	lock.Lock()
	return mask
}

func leave(mask sys.Signals) {
	lock.Unlock()
	sys.SetMask(mask)
}

// Loaded watches the code of a new module that is writable from the start.
func Loaded(header *abi.Header) {
	if header.Flags&abi.SeesCodeAccesses == 0 {
		Unseen()
	}
	for _, pages := range header.WritableCode() {
		start, n := header.Loaded(pages.Start), uintptr(pages.End-pages.Start)
		if pages.HasData != 0 {
			// The kernel writes to data, and would fail where it met our protection.
			if rely(code{stack.ModuleAt(start), header}, start, start.Plus(n)) {
				continue
			}
			Replacing(start, n)
		}
		Protected(start, n, everything)
	}
}

// rely leaves some pages writable and their functions translated, if invalidation checks can watch them.
func rely(c code, from, to sys.Addr) bool {
	mask := enter()
	can := !unseen && c.ensureState() && c.watchByChecks(from, to)
	for page := from; page < to && can; page += sys.PageSize {
		*c.state(page), relying = known|everything, relying || owner == c
	}
	leave(mask)
	return can
}

// Protected follows a successful mprotect.
func Protected(start sys.Addr, n, protection uintptr) {
	mask := enter()
	for i := range stack.Modules() {
		c, from, to := overlap(i, start, n)
		for page := from; page < to && c.ensureState(); page += sys.PageSize {
			state, next := c.state(page), known|pageState(protection)&protectionBits
			wasUnpatched := *state&unpatched != 0
			if next&syscall.PROT_WRITE != 0 && c.has(page, page+sys.PageSize, false) {
				c.watchByChecks(page, page+sys.PageSize)
				// Where code runs in place, the page has to stay executable.
				if next |= watched; !c.has(page, page+sys.PageSize, true) {
					next |= unpatched
				}
			}
			*state = next
			if wasUnpatched != (next&unpatched != 0) {
				c.showPatches(page, page+sys.PageSize, wasUnpatched)
			}
			mem.Protect(page, sys.PageSize, state.protection())
		}
	}
	leave(mask)
}
