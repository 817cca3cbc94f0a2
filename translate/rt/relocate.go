package rt

import (
	"syscall"

	"hoist/translate/rt/module"
	"hoist/translate/rt/sys"
)

// relocateRuntime must come before any use of a constant that holds an address, such as a table
// of strings or the jump table of a switch.
func relocateRuntime(program *module.Header) {
	start := program.Loaded(program.Runtime.Addr)
	sys.Image.Start, sys.Image.End = start, start.Plus(uintptr(program.Runtime.Count))
	for _, offset := range sys.Slice[uintptr](program.Loaded(program.RuntimePointers.Addr), uintptr(program.RuntimePointers.Count)) {
		*sys.At[sys.Addr](start.Plus(offset)) += start
	}
}

// relocate adjusts a module's copies of jump tables that hold whole addresses, and leads its slots to the runtime.
func relocate(header *module.Header) {
	start := header.Loaded(header.Pointers.Addr)
	words := sys.Slice[sys.Addr](start, uintptr(header.Pointers.Count+header.Slots.Count))
	if !sys.Protect(start, 8*uintptr(len(words)), sys.ReadWrite) {
		giveUp("mprotect", "cannot relocate translated code")
	}
	for i := range words {
		if i < int(header.Pointers.Count) {
			words[i] += header.Bias()
		} else {
			words[i] += sys.Image.Start
		}
	}
	sys.Protect(start, 8*uintptr(len(words)), syscall.PROT_READ)
}
