// Package hooks finds the functions of an image that the runtime takes over, or checks at their calls:
// the allocator, the string functions and a few more. Planning and emitting both go by its answer.
package hooks

import (
	"hoist/abi"
	"hoist/x86"
	"hoist/x86/cfg"
)

// A Kind is a way to hook a function.
type Kind uint8

// The kinds. Up to Offered, other code may run in the function's place.
const (
	Replaced    Kind = iota + 1 // by the runtime's function
	Preceded                    // by the runtime's function, which may leave the work to the original
	Substituted                 // by another function of the image
	Offered                     // to the runtime, with a description of its arguments
	ByContract                  // the call is checked, and the body is not
	Adjusted                    // the runtime changes the arguments first
	Resolver                    // of an IFUNC, whose calls are checked on their way to an implementation
)

// A Hook stands at an entry of a function. The zero value is none.
type Hook struct {
	Kind     Kind
	Entry    abi.Entry
	Contract abi.Contract
	Shape    abi.Shape
	Targets  []x86.Addr // a substitute; or a resolver's implementations, each of which is hooked by a weaker contract
}

// A Set is what has been found in one image.
type Set struct {
	At    map[x86.Addr]Hook
	Names map[x86.Addr]string // by which reports know hooked functions
	// LeftAlone says why a function must run as it is.
	LeftAlone map[cfg.FuncID]string
	Flags     abi.ModuleFlags

	// InlinedIn holds a copy of part of the allocator, which is therefore not hooked.
	InlinedIn *cfg.Func
	// LacksAllocator marks a static program that has none.
	LacksAllocator bool
	// GoSyscall and GoExit are where Go code has platform.GoSyscallCode and platform.GoExitCode, or 0.
	GoSyscall, GoExit x86.Addr
	// Opener is the function with which a static program's dlopen opens a file.
	Opener *cfg.Func

	byContract map[cfg.FuncID]abi.Contract
}

// Has reports whether a hook stands at addr.
func (s *Set) Has(addr x86.Addr) bool { return s.At[addr].Kind != 0 }

// Replaces reports whether other code may run in place of that at addr, so that no call may bypass the hook.
func (s *Set) Replaces(addr x86.Addr) bool { return s.Has(addr) && s.At[addr].Kind <= Offered }

// ByContract reports whether a function is part of a string function.
func (s *Set) ByContract(fn *cfg.Func) bool {
	_, found := s.byContract[fn.ID]
	return found
}

// Copies reports whether a function is part of memcpy or one of its kin.
func (s *Set) Copies(fn *cfg.Func) bool { return s.ByContract(fn) && s.byContract[fn.ID].Copies() }

// LoaderOnly reports whether the image is a loader and nothing more, as glibc's is. Such a loader has
// private, nameless copies of the string functions that read ahead, so its accesses cannot be
// checked. Only its system calls are translated.
func (s *Set) LoaderOnly() bool { return s.Flags&abi.Loader != 0 }

// WhyUnchecked says why a function gets no plan, or returns "".
func (s *Set) WhyUnchecked(fn *cfg.Func) string {
	switch {
	case s.LoaderOnly():
		return "the dynamic loader, of which only the system calls are translated"
	case s.ByContract(fn):
		return "a string function, whose calls are checked instead"
	}
	return s.LeftAlone[fn.ID]
}
