package rt

import (
	"debug/elf"
	"syscall"

	"hoist/translate/rt/launch"
	"hoist/translate/rt/module"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
)

// loading is the library that the loader has opened and is about to map. The loader's own lock
// lets only one thread at a time get here.
var loading struct {
	active      bool
	file        sys.FD
	path, entry [sys.MaxPath]byte
}

// The loader of glibc looks here last.
const lastLibraryFolder = "/usr/lib/"

func calledByLoader(pc sys.Addr) bool {
	m := stack.ModuleAt(pc)
	return m != nil && m.Flags()&module.Loader != 0
}

// openForLoader opens a file as the loader asked. If it is a library, it returns its translation
// instead. The search stays the loader's own, so RUNPATH, ld.so.cache and dlopen all work.
//
//go:noinline
func openForLoader(r *Regs, path string) sys.Result {
	original := sys.FD(r.syscall())
	translated := sys.FD(-1)
	name := sys.BaseName(path)
	switch {
	case original < 0:
		// A standalone program brings libraries that this machine may lack, or have elsewhere.
		if rest, _ := sys.CutPrefix(path, lastLibraryFolder); standalone() && rest == name {
			translated = openBundled(name, loading.entry[:])
		}
	case !isLibrary(original):
	case standalone():
		if translated = openBundled(name, loading.entry[:]); translated < 0 {
			notice(path, "not checked: translate the program again with --library for it")
		}
	default:
		translated = openCached(original, launch.AsLibrary, path, loading.entry[:])
	}
	if loading.active = translated >= 0; !loading.active {
		return sys.Result(original)
	}
	if original >= 0 {
		original.Close()
	}
	loading.file = translated
	kept := sys.NewText(loading.path[:])
	kept.Add(path)
	return sys.Result(translated)
}

func isLibrary(file sys.FD) bool {
	h := launch.ReadHeader(file)
	return h.Ident[elf.EI_CLASS] == byte(elf.ELFCLASS64) &&
		h.Machine == uint16(elf.EM_X86_64) && h.Type == uint16(elf.ET_DYN)
}

// mapsLibraryCode reports whether a call of mmap maps code of the library that is being loaded.
func mapsLibraryCode(r *Regs) bool {
	return loading.active && sys.FD(int32(r.R8)) == loading.file && r.DX&syscall.PROT_EXEC != 0
}

// mapLibraryCode makes such a call, and registers the library once its added segment is there.
func mapLibraryCode(r *Regs) sys.Result {
	at := r.syscall()
	if header := sys.At[module.Header](sys.Addr(at)); !at.Failed() && sys.Readable(sys.Addr(at)) && header.Magic == module.Magic {
		loading.active = false
		register(header, sys.CString(sys.AddrOf(&loading.path)))
	}
	return at
}
