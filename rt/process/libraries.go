package process

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/launch"
	"hoist/internal/sys"
	"hoist/rt/debugger"
	"hoist/rt/mem"
	"hoist/rt/self"
	"hoist/rt/stack"
	"hoist/rt/tool"
)

// loading is the library that the loader has opened and is about to map. The loader's own lock
// lets only one thread at a time get here.
var loading struct {
	active      bool
	file        sys.FD
	path, entry [sys.MaxPath]byte
}

// muslLastFolder replaces the loader's built-in last folder, once it has read its list of folders.
var muslLastFolder string

// endsSearch reports whether a path is the last that the loader at pc tries for a library.
func endsSearch(pc sys.Addr, path string) bool {
	folder := muslLastFolder
	if folder == "" {
		header := stack.ModuleAt(pc).Header()
		folder = header.Text(header.LastFolder)
	}
	rest, isInside := sys.CutPrefix(path, folder)
	return isInside && len(rest) == len(sys.BaseName(path))+1
}

// noteFolders reads musl's list, whose entries end in a colon or a newline.
//
//go:noinline
func noteFolders(list sys.FD) {
	var buf [sys.MaxPath]byte
	size := list.Size()
	text := list.ReadAt(buf[:], size-min(size, sys.MaxPath))
	end := len(text)
	for end > 0 && (text[end-1] == ':' || text[end-1] == '\n') {
		end--
	}
	start := end
	for start > 0 && text[start-1] != ':' && text[start-1] != '\n' {
		start--
	}
	muslLastFolder = mem.Keep(sys.String(sys.AddrOf(&buf[start]), uintptr(end-start)))
}

func calledByLoader(pc sys.Addr) bool {
	m := stack.ModuleAt(pc)
	return m != nil && m.Flags()&abi.Loader != 0
}

// opensLibrary reports whether a call of open is the loader's, or that of its copy in a static program.
func opensLibrary(r *self.Regs) bool {
	m := stack.ModuleAt(r.PC)
	if m == nil || m.Header().Opener.Count == 0 {
		return calledByLoader(r.PC)
	}
	var buf [2]sys.Addr
	trace := stack.Walk(buf[:], r.Frame())
	caller, _ := stack.Locate(trace[len(trace)-1])
	return caller.Module == m && uint64(caller.Addr-m.Header().Opener.Addr) < m.Header().Opener.Count
}

// OpenLibrary runs before open in a C library that is also the loader, as musl is. If the caller is
// that library and the file has a translation, it returns the translation's descriptor, and else 0.
func OpenLibrary(from self.Caller, path sys.Addr, flags uintptr) sys.FD {
	if uint32(flags) != syscall.O_RDONLY|syscall.O_CLOEXEC || stack.ModuleAt(*sys.At[sys.Addr](from.SP)) != stack.ModuleAt(from.PC) {
		return 0
	}
	file := substitute(from.PC, sys.Open(sys.CString(path), syscall.O_RDONLY), sys.CString(path))
	if !loading.active {
		if file >= 0 && self.Standalone() && sys.BaseName(sys.CString(path)) == launch.MuslPathFile {
			noteFolders(file)
		}
		file.Close()
		return 0
	}
	if file == 0 {
		loading.file = sys.FD(sys.Call(syscall.SYS_FCNTL, 0, syscall.F_DUPFD_CLOEXEC, 1))
		file.Close()
	}
	return max(loading.file, 0)
}

// substitute takes what the loader got by opening path, and if that is a library, returns its translation
// instead. The search stays the loader's own, so RUNPATH, ld.so.cache and dlopen all work.
//
//go:noinline
func substitute(loader sys.Addr, original sys.FD, path string) sys.FD {
	translated := sys.FD(-1)
	name := sys.BaseName(path)
	switch {
	case original < 0:
		// A standalone program brings libraries that this machine may lack, or have elsewhere.
		if self.Standalone() && endsSearch(loader, path) {
			translated = openBundled(name, loading.entry[:])
		}
	case !launch.IsLoadable(original):
	case self.Standalone():
		var stat syscall.Stat_t
		original.Stat(&stat)
		plugin := sys.NewText(loading.path[:])
		launch.AppendPluginName(&plugin, name, stat.Size)
		if translated = openBundled(plugin.String(), loading.entry[:]); translated < 0 {
			translated = openBundled(name, loading.entry[:])
		}
		if translated < 0 {
			self.Notice(path, "not checked: translate the program again with --library for it")
		}
	default:
		translated = tool.OpenCached(original, libraryRole(), path, loading.entry[:])
		refusedLibrary = refusedLibrary || translated < 0
	}
	if loading.active = translated >= 0; !loading.active {
		return original
	}
	if original >= 0 {
		original.Close()
	}
	loading.file = translated
	kept := sys.NewText(loading.path[:])
	kept.Add(path)
	return translated
}

// mapsLibraryCode reports whether a call of mmap maps code of the library that is being loaded.
func mapsLibraryCode(r *self.Regs) bool {
	return loading.active && sys.FD(int32(r.R8)) == loading.file && r.DX&syscall.PROT_EXEC != 0
}

// mapLibraryCode makes such a call, and registers the library once its added segment is there.
func mapLibraryCode(r *self.Regs) sys.Result {
	at := r.Syscall()
	if header := sys.At[abi.Header](sys.Addr(at)); !at.Failed() && sys.Readable(sys.Addr(at)) && header.Magic == abi.Magic {
		loading.active = false
		restartFor(header)
		register(header, sys.CString(sys.AddrOf(&loading.path)))
		debugger.Announce(header, sys.CString(sys.AddrOf(&loading.entry)))
	}
	return at
}
