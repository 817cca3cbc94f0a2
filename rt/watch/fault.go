package watch

import (
	"syscall"

	"hoist/internal/sys"
	"hoist/rt/mem"
	"hoist/rt/stack"
	"hoist/rt/step"
)

// widestStore is the most that one step of an instruction writes.
const widestStore = 64

// store is the write that is being run as a single step.
var store struct {
	active   bool
	code     code
	from, to sys.Addr // the watched pages that it may reach
	near     sys.Addr // where it starts; the patches around here are removed for the step
	before   [2 * sys.PageSize]byte
}

// unpatchedFaults counts calls into unpatched pages. After many, the pages are patched again for speed.
var unpatchedFaults int

const maxUnpatchedFaults = 1000

func (c code) isOpen(page sys.Addr) bool {
	return store.active && store.from <= page && page < store.to
}

// isTakenOut reports whether the patch at an address has been taken out for the current step.
func (c code) isTakenOut(at sys.Addr) bool {
	return store.active && at-(store.near-8) < 8+widestStore
}

// An Outcome says what a signal turned out to be.
type Outcome uint8

// The outcomes.
const (
	NotOurs  Outcome = iota
	Handled          // the thread can go on
	Stepping         // it can go on, and the SIGTRAP that follows must reach Stepped
)

// Fault handles a SIGSEGV if watching code has caused it.
func Fault(context *sys.Context, address sys.Addr) (outcome Outcome) {
	if !active {
		return NotOurs
	}
	mask := enter()
	c, isCode := codeAt(address)
	switch {
	case context.Trap == sys.ProtectionFault:
		if leaveTranslation(context) {
			outcome = Handled
		}
	case !isCode || *c.state(address)&replaced != 0:
	case context.Wrote() && *c.state(address)&watched != 0:
		c.beginStep(context, address)
		return Stepping
	case context.Wrote() && *c.state(address)&syscall.PROT_WRITE != 0:
		outcome = Handled // another thread has just ended the watch
	case context.Fetched() && *c.state(address)&syscall.PROT_EXEC != 0:
		c.enterUnpatched(context, address)
		outcome = Handled
	}
	leave(mask)
	return outcome
}

// enterUnpatched emulates the jump that an unpatched page lacks, or else patches the page and makes it executable.
func (c code) enterUnpatched(context *sys.Context, address sys.Addr) {
	for _, patch := range c.header.PatchesIn(c.linked(context.PC), c.linked(context.PC)+1) {
		if unpatchedFaults++; patch.At == c.linked(context.PC) && unpatchedFaults < maxUnpatchedFaults {
			context.PC = c.header.Loaded(patch.Target)
			return
		}
	}
	c.repatch(pageOf(address))
}

// repatch puts the patches back in an unpatched page.
func (c code) repatch(page sys.Addr) {
	if state := c.state(page); *state&unpatched != 0 {
		c.showPatches(page, page+sys.PageSize, true)
		*state &^= unpatched
		mem.Protect(page, sys.PageSize, state.protection())
	}
}

func (c code) beginStep(context *sys.Context, address sys.Addr) {
	from, to := pageOf(address), pageOf(address)+sys.PageSize
	if address+widestStore > to && *c.state(to)&watched != 0 {
		to += sys.PageSize
	}
	for page := from; page < to; page += sys.PageSize {
		c.repatch(page)
	}
	c.showPatches(address-8, address+widestStore, false)
	store.active, store.code, store.near = true, c, address
	store.from, store.to = from, to
	copy(store.before[:], sys.Slice[byte](from, uintptr(to-from)))
	for page := from; page < to; page += sys.PageSize {
		mem.Protect(page, sys.PageSize, c.state(page).protection()|syscall.PROT_WRITE)
	}
	step.Begin(step.CodeWrite, &context.Flags, context.Mask)
	context.Mask = step.Mask
}

// Stepped ends that step.
func Stepped(context *sys.Context) {
	step.End(context)
	c := store.code
	// From here on, other threads' writes fault and wait for the lock.
	mem.Protect(store.from, uintptr(store.to-store.from), c.state(store.from).protection())
	for at := store.from; at < store.to; at++ {
		if at%8 == 0 && *sys.At[uint64](at) == *sys.At[uint64](sys.AddrOf(&store.before) + at - store.from) {
			at += 7
		} else if *sys.At[byte](at) != store.before[at-store.from] {
			c.drop(at, at+1)
		}
	}
	store.active = false
	c.showPatches(store.near-8, store.near+widestStore, true)
	for page := store.from; page < store.to; page += sys.PageSize {
		if !c.has(page, page+sys.PageSize, false) {
			*c.state(page) &^= watched
		}
		mem.Protect(page, sys.PageSize, c.state(page).protection())
	}
	lock.Unlock()
}

// Expose lets the kernel write to a range, as it could natively. Which bytes it will change is not
// known, so all the functions in the range are dropped. If Expose returns true, the caller makes
// the system call and then calls Conceal.
func Expose(start sys.Addr, n uintptr) (exposed bool) {
	if !active {
		return false
	}
	if relying && !Misses(start, n) {
		mask := enter()
		touch(start, n, true)
		leave(mask)
	}
	c, isCode := codeAt(start)
	if !isCode || n == 0 || *c.state(start)&syscall.PROT_WRITE == 0 {
		return false
	}
	end := min(start.Plus(n), sys.AddrOf(c.header))
	mask := enter()
	for page := pageOf(start); page < end; page += sys.PageSize {
		if *c.state(page)&watched != 0 {
			c.repatch(page)
			c.drop(max(start, page), min(end, page+sys.PageSize))
			exposed = true
		}
	}
	for page := pageOf(start); page < end && exposed; page += sys.PageSize {
		mem.Protect(page, sys.PageSize, uintptr(*c.state(page)&protectionBits))
	}
	leave(mask)
	return exposed
}

// Conceal protects every watched page again.
func Conceal() {
	mask := enter()
	for i := range stack.Modules() {
		c, from, to := overlap(i, 0, ^uintptr(0))
		for page := from; page < to && c.CodeState != 0; page += sys.PageSize {
			if state := c.state(page); *state&watched != 0 {
				mem.Protect(page, sys.PageSize, state.protection())
			}
		}
	}
	leave(mask)
}
