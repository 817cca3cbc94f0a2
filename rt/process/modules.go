package process

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/afl"
	"hoist/rt/alloc"
	"hoist/rt/check"
	"hoist/rt/mem"
	"hoist/rt/objects"
	"hoist/rt/pool"
	"hoist/rt/self"
	"hoist/rt/shadow"
	"hoist/rt/stack"
)

// relocateRuntime must come before any use of a constant that holds an address, such as a table
// of strings or the jump table of a switch.
func relocateRuntime(program *abi.Header) {
	start := program.Loaded(program.Runtime.Addr)
	mem.Image.Start, mem.Image.End = start, start.Plus(uintptr(program.Runtime.Count))
	for _, offset := range sys.Slice[uintptr](program.Loaded(program.RuntimePointers.Addr), uintptr(program.RuntimePointers.Count)) {
		*sys.At[sys.Addr](start.Plus(offset)) += start
	}
}

// relocate adds the load bias to a module's absolute jump tables, and the runtime's address to its slots.
func relocate(header *abi.Header) {
	start := header.Loaded(header.Pointers.Addr)
	words := sys.Slice[sys.Addr](start, uintptr(header.Pointers.Count+header.Slots.Count))
	if !mem.Protect(start, 8*uintptr(len(words)), sys.ReadWrite) {
		self.GiveUp("mprotect", "cannot relocate translated code")
	}
	for i := range words {
		if i < int(header.Pointers.Count) {
			words[i] += header.Bias()
		} else {
			words[i] += mem.Image.Start
		}
	}
	mem.Protect(start, 8*uintptr(len(words)), syscall.PROT_READ)
}

// register sets up a module that has just been mapped.
func register(header *abi.Header, path string) {
	stack.Register(header, path)
	objects.Register(header)
	afl.Register(header)
	relocate(header)
	watchModule(header)
	if header.Flags&abi.CustomNew != 0 {
		alloc.ForwardNew = true
	}
	self.Process.HasGo = self.Process.HasGo || header.Flags&abi.HasGo != 0
	if header.Flags&abi.Pools != 0 && !pool.Start() {
		self.GiveUp(path, "checking its pools needs 16 TB of addresses; lift the limit on them, or use --pools=no")
	}
	if header.Flags&(abi.WritesUnseen|abi.HasGo) != 0 || header.Notice.Count != 0 {
		shadow.HasUnseenWriters = true
	}
	if header.Notice.Count != 0 {
		self.Notice(path, header.Text(header.Notice))
	}
	if header.Flags&abi.Counting != 0 && !check.Counting {
		check.StartCounting()
	}
	if header.ErrnoFor != 0 && alloc.ErrnoLocation == 0 {
		alloc.ErrnoLocation = header.Loaded(header.ErrnoFor)
	}
}
