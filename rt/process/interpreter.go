package process

import (
	"debug/elf"
	"syscall"
	"unsafe"

	"hoist/abi"
	"hoist/internal/launch"
	"hoist/internal/sys"
	"hoist/rt/debugger"
	"hoist/rt/failure"
	"hoist/rt/mem"
	"hoist/rt/self"
	"hoist/rt/tool"
)

// loadInterpreter maps the translation of the dynamic loader, as the kernel would have mapped
// the original.
//
//go:noinline
func loadInterpreter(path string, argv sys.Addr) (base, entry sys.Addr) {
	initialArguments = argv
	var buf [sys.MaxPath]byte
	var file sys.FD
	if self.Standalone() {
		if file = openBundled(launch.BundledLoader, buf[:]); file < 0 {
			self.GiveUp(sys.CString(sys.AddrOf(&buf)), "cannot open; keep the folder beside the program")
		}
	} else {
		original := sys.Open(path, syscall.O_RDONLY)
		if original < 0 {
			self.GiveUp(path, "cannot open the program's loader")
		}
		if file = tool.OpenCached(original, launch.AsLoader, path, buf[:]); file < 0 {
			executeOriginal(argv)
		}
		original.Close()
	}

	header := launch.ReadHeader(file)
	var table [32]elf.Prog64
	segments := table[:min(int(header.Phnum), len(table))]
	file.ReadAt(sys.Slice[byte](sys.AddrOf(&table), unsafe.Sizeof(table)), uintptr(header.Phoff))
	var last elf.Prog64
	for _, segment := range segments {
		if segment.Type == uint32(elf.PT_LOAD) {
			last = segment
		}
	}
	base = mem.Map(uintptr(last.Vaddr + last.Memsz))
	for i := range segments {
		if base == 0 || segments[i].Type == uint32(elf.PT_LOAD) && !mapSegment(file, &segments[i], base) {
			self.GiveUp(path, "cannot map the translation of the program's loader")
		}
	}
	file.Close()
	added := sys.At[abi.Header](base + sys.Addr(last.Vaddr))
	register(added, path)
	debugger.Announce(added, sys.CString(sys.AddrOf(&buf)))
	return base, base + sys.Addr(header.Entry)
}

const readable = 4 // for access

// executeOriginal runs the program untranslated, in a child that can no longer use the cache, as after
// dropping privileges.
func executeOriginal(argv sys.Addr) {
	program := self.Process.Settings[launch.Program]
	if failure.IsRoot() && !sys.Call(syscall.SYS_ACCESS, sys.Path(self.Process.Settings[launch.Cache]), readable).Failed() {
		sys.Exit(abi.OwnFailure) // OpenCached has said why
	}
	self.Notice(program, "not checked: its loader has no translation")
	sys.Call(syscall.SYS_EXECVE, sys.Path(program), uintptr(argv), uintptr(argv.Plus(8*uintptr(len(sys.Vector(argv))+1))))
	self.GiveUp(program, "cannot be executed")
}

// mapSegment maps a segment over zeroed memory, which then serves as its bss.
func mapSegment(file sys.FD, segment *elf.Prog64, base sys.Addr) bool {
	protection := uintptr(syscall.PROT_READ)
	if segment.Flags&uint32(elf.PF_W) != 0 {
		protection |= syscall.PROT_WRITE
	}
	if segment.Flags&uint32(elf.PF_X) != 0 {
		protection |= syscall.PROT_EXEC
	}
	start, size := uintptr(base)+uintptr(segment.Vaddr), uintptr(segment.Filesz)
	slack := start % sys.PageSize
	if size > 0 && sys.Call(syscall.SYS_MMAP, start-slack, size+slack, protection,
		syscall.MAP_PRIVATE|syscall.MAP_FIXED, uintptr(file), uintptr(segment.Off)-slack).Failed() {
		return false
	}
	if end := start + size; segment.Memsz > segment.Filesz {
		sys.Fill(sys.Addr(end), sys.RoundUp(end, sys.PageSize)-end, 0)
	}
	return true
}
