package libc

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/emulate"
	"hoist/x86/image"
)

// An allocator is the functions among which malloc and its family must be.
type allocator struct {
	members []*cfg.Func
	// core holds the members that make or examine blocks. No other code may reach one but through a named function.
	core     []*cfg.Func
	required []string
	// understood holds the members that have passed a trial, with or without getting its name.
	understood []*cfg.Func
}

// glibcAllocator returns the code of malloc.o, which is all that lies between the users of the main arena, or nil.
func (r *recognizer) glibcAllocator() *allocator {
	const arenaSize = 2176 // without the counters at its end, whose number varies
	searchers := r.usersOfText("malloc(): smallbin double linked list corrupted\x00")
	if len(searchers) != 1 {
		return nil
	}
	// The arena is the ring of one that _int_malloc compares its argument with.
	for _, arena := range r.uses[searchers[0].ID] {
		if !r.img.Writable(arena) || !r.pointsToItself(arena, arenaSize) {
			continue
		}
		users := r.usersOfRange(arena, arenaSize)
		// The linker puts the functions that free memory at exit in a section of their own.
		users = slices.DeleteFunc(users, func(fn *cfg.Func) bool { return max(fn.ID-searchers[0].ID, searchers[0].ID-fn.ID) > 100 })
		first, last := users[0].ID, users[len(users)-1].ID
		// posix_memalign may come after them.
		for _, fn := range r.prog.Funcs[last:min(int(last)+8, len(r.prog.Funcs))] {
			if slices.ContainsFunc(r.uses[fn.ID], func(a x86.Addr) bool { return users[0].Entry <= a && a < fn.Entry }) {
				last = fn.ID
			}
		}
		r.name(searchers[0], "_int_malloc", image.Func)
		return &allocator{
			members: r.prog.Funcs[first : last+1], core: searchers,
			required: []string{"malloc", "free", "calloc", "realloc", "malloc_usable_size"},
		}
	}
	return nil
}

func (r *recognizer) pointsToItself(start, size x86.Addr) bool {
	for slot, word := range r.img.Words(image.Range{Start: start, End: start + size}) {
		if reloc := r.img.RelocAt(slot); word == start || reloc != nil && x86.Addr(reloc.Addend) == start {
			return true
		}
	}
	return false
}

// muslAllocator returns the users of mallocng's table of size classes, or nil. A program that never frees
// has a simpler malloc instead, which moves the break and maps memory by itself.
func (r *recognizer) muslAllocator() *allocator {
	const sizeClasses = "\x01\x00\x02\x00\x03\x00\x04\x00\x05\x00\x06\x00\x07\x00\x08\x00\x09\x00\x0a\x00\x0c\x00\x0f\x00\x12\x00\x14\x00\x19\x00\x1f\x00"
	// __init_libc opens this for each standard stream that poll finds closed.
	starters := slices.DeleteFunc(slices.Clone(r.usersOfText("/dev/null\x00")), func(fn *cfg.Func) bool { return !makesSystemCall(fn, syscall.SYS_POLL) })
	if len(starters) != 1 {
		return nil
	}
	r.isMusl = true
	r.name(starters[0], "__init_libc", image.Func)
	if users := r.usersOfText(sizeClasses); len(users) > 0 {
		return &allocator{members: slices.Clone(users), core: users, required: []string{"malloc", "free"}}
	}
	movers := slices.DeleteFunc(slices.Clone(r.prog.Funcs), func(fn *cfg.Func) bool { return !makesSystemCall(fn, syscall.SYS_BRK) })
	movers = slices.DeleteFunc(movers, func(fn *cfg.Func) bool { return len(fn.Blocks) <= 3 }) // sbrk and brk
	if len(movers) != 1 {
		return nil
	}
	return &allocator{members: movers, core: movers, required: []string{"malloc"}}
}

func (r *recognizer) nameAllocator(a *allocator) error {
	if r.isMusl {
		r.addOuterFunctions(a)
	}
	for _, t := range allocatorTrials {
		passed := slices.DeleteFunc(slices.Clone(a.members), func(fn *cfg.Func) bool {
			return slices.Contains(a.understood, fn) || !r.process.passes(junk[:], func(p *process, spare uint64) bool {
				return t.passes(heapTrial{p, r, fn.Entry, spare})
			})
		})
		a.understood = append(a.understood, passed...)
		if r.isMusl {
			passed = r.innermost(passed)
		} else {
			passed = r.mostExposed(a, passed)
		}
		for _, fn := range passed {
			r.name(fn, t.name, image.Func)
		}
		if len(passed) == 0 && slices.Contains(a.required, t.name) {
			return fmt.Errorf("no function acts as its %s", t.name)
		}
	}
	r.nameErrno()
	return r.checkSealed(a)
}

// addOuterFunctions adds the C library's callers of the members, as calloc is.
func (r *recognizer) addOuterFunctions(a *allocator) {
	for _, member := range a.core {
		for _, user := range r.users[member.Entry] {
			if r.inLibrary(user) && !slices.Contains(a.members, user) {
				a.members = append(a.members, user)
			}
		}
	}
}

// innermost drops the functions that only pass the call on to another that does the same.
func (r *recognizer) innermost(same []*cfg.Func) []*cfg.Func {
	return slices.DeleteFunc(slices.Clone(same), func(fn *cfg.Func) bool {
		return slices.ContainsFunc(same, func(other *cfg.Func) bool { return slices.Contains(r.uses[fn.ID], other.Entry) })
	})
}

// An exposure says how likely a member is to be the one that programs use, among several that do the same.
type exposure int

const (
	usedWithin exposure = iota // such as malloc's slow path, or a hook
	unused                     // which harms nothing
	usedFromOutside
)

func (r *recognizer) exposureOf(a *allocator, fn *cfg.Func) exposure {
	switch users := r.users[fn.Entry]; {
	case slices.ContainsFunc(users, func(user *cfg.Func) bool { return !slices.Contains(a.members, user) }):
		return usedFromOutside
	case r.isInData(fn):
		return usedFromOutside
	case len(users) > 0 || fn.Entries[0].Kind&cfg.Pointed != 0:
		return usedWithin
	}
	return unused
}

// isInData reports whether a variable points to a function. One that the function itself changes, as
// the first hooks of old versions do, does not count.
func (r *recognizer) isInData(fn *cfg.Func) bool {
	if fn.Entries[0].Kind&cfg.Pointed == 0 {
		return false
	}
	pointsTo := func(slot, target x86.Addr) bool { return target == fn.Entry && !slices.Contains(r.uses[fn.ID], slot) }
	for _, span := range r.img.Data() {
		for slot, word := range r.img.Words(span) {
			if pointsTo(slot, word) {
				return true
			}
		}
	}
	return slices.ContainsFunc(r.img.Relocs, func(reloc image.Reloc) bool { return pointsTo(reloc.Addr, x86.Addr(reloc.Addend)) })
}

func (r *recognizer) mostExposed(a *allocator, same []*cfg.Func) []*cfg.Func {
	if len(same) == 0 {
		return nil
	}
	best := r.exposureOf(a, slices.MaxFunc(same, func(f, g *cfg.Func) int { return cmp.Compare(r.exposureOf(a, f), r.exposureOf(a, g)) }))
	return slices.DeleteFunc(same, func(fn *cfg.Func) bool { return r.exposureOf(a, fn) < best })
}

// checkSealed fails if other code can reach the core past the named functions, as after link-time optimisation.
func (r *recognizer) checkSealed(a *allocator) error {
	reaches := slices.Clone(a.core)
	for i := 0; i < len(reaches); i++ {
		fn := reaches[i]
		if name := r.nameAt(fn.Entry); slices.ContainsFunc(allocatorTrials, func(t allocatorTrial) bool { return t.name == name }) {
			continue
		}
		if !slices.Contains(a.members, fn) || !r.inLibrary(fn) || r.isInData(fn) && !slices.Contains(a.understood, fn) {
			return errors.New("its allocator has an entry that is not known, through " + fn.String())
		}
		for _, user := range r.users[fn.Entry] {
			// A member that only takes the address installs a hook, which the named functions would call.
			calls := slices.ContainsFunc(user.Insts, func(in x86.Inst) bool { return in.Flow != x86.Next && in.Target() == fn.Entry })
			if !slices.Contains(reaches, user) && (calls || !slices.Contains(a.members, user)) {
				reaches = append(reaches, user)
			}
		}
	}
	return nil
}

// nameErrno finds the function that gives the place where a malloc that fails leaves its error.
func (r *recognizer) nameErrno() {
	const longest = 6
	for _, fn := range slices.Backward(r.prog.Funcs) {
		usesThread := slices.ContainsFunc(fn.Insts, func(in x86.Inst) bool { return in.Mem.Seg == x86.FS })
		if len(fn.Insts) <= longest && usesThread && r.process.passes(junk[:], func(p *process, spare uint64) bool {
			errno := p.call(fn.Entry, spare)
			if errno < emulate.RAM && !r.img.Writable(x86.Addr(errno)) || p.Load(errno, 4) == uint64(syscall.ENOMEM) {
				return false
			}
			p.call(r.addressOf("malloc"), spare, impossibleSize)
			return p.Load(errno, 4) == uint64(syscall.ENOMEM)
		}) {
			r.name(fn, "__errno_location", image.Func)
			return
		}
	}
}
