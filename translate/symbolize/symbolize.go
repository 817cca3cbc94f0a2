// Package symbolize completes the runtime's reports. It takes a log in which frames are given as
// module+offset, and gives it back with source lines, inlined frames, demangled names and the
// faulting instruction, as text or as JSON. It reads the modules that the log names, and their
// separate debug files; it executes nothing.
package symbolize

import (
	"slices"
	"syscall"

	"github.com/ianlancetaylor/demangle"

	"hoist/report"
	"hoist/x86"
	"hoist/x86/debuginfo"
)

// DebugDir is where the system keeps separate debug files.
const DebugDir = debuginfo.SystemDir

// A Symbolizer keeps the modules that it has read. It is for one goroutine.
type Symbolizer struct {
	debugDirs []string
	modules   map[string]module
}

type module struct {
	*debuginfo.Module
	file identity
}

// An identity changes when its file does.
type identity struct {
	device, inode uint64
	changed       syscall.Timespec
}

func identityOf(path string) identity {
	var stat syscall.Stat_t
	syscall.Stat(path, &stat)
	return identity{stat.Dev, stat.Ino, stat.Ctim}
}

// New returns a Symbolizer that looks for separate debug files in the given folders.
func New(debugDirs ...string) *Symbolizer {
	return &Symbolizer{debugDirs, map[string]module{}}
}

// Close closes the modules.
func (s *Symbolizer) Close() {
	for _, m := range s.modules {
		m.Close()
	}
	clear(s.modules)
}

// Refresh forgets the modules whose files have changed since they were read.
func (s *Symbolizer) Refresh() {
	for path, m := range s.modules {
		if m.file != identityOf(path) {
			m.Close()
			delete(s.modules, path)
		}
	}
}

func (s *Symbolizer) module(path string) *debuginfo.Module {
	if s.modules[path].Module == nil {
		s.modules[path] = module{file: identityOf(path), Module: debuginfo.Open(path, s.debugDirs...)}
	}
	return s.modules[path].Module
}

// Resolve returns the functions at a link-time address of a module, innermost first. There is
// always one. name is the symbol there, if the caller knows it.
func (s *Symbolizer) Resolve(path string, addr x86.Addr, name string) (frames []report.Frame) {
	// A threaded program's reports all have pthread_create, but suppressions name the functions inlined in it.
	sources := s.sources(path, addr, name, "pthread_create")
	for i, source := range sources {
		frames = append(frames, report.Frame{
			Function: Demangled(source.Linkage), File: source.File, Line: source.Line,
			Inlined: i < len(sources)-1, Module: path, Offset: uint64(addr),
		})
	}
	return frames
}

// Demangled returns a C++ or Rust name as reports show it, and any other unchanged.
func Demangled(name string) string {
	const longestName = 12 // bits
	return demangle.Filter(name, demangle.MaxLength(longestName))
}

// Sources is Resolve for suppressions, which have mangled names or bare ones.
func (s *Symbolizer) Sources(path string, addr x86.Addr, name string) []debuginfo.Source {
	return s.sources(path, addr, name)
}

func (s *Symbolizer) sources(path string, addr x86.Addr, name string, alsoBoilerplate ...string) (sources []debuginfo.Source) {
	m := s.module(path)
	if name == "" {
		name = m.SymbolAt(addr)
	}
	if !isBoilerplate(name) && !slices.Contains(alsoBoilerplate, name) {
		sources = m.SourceAt(addr)
	}
	if len(sources) == 0 {
		sources = []debuginfo.Source{{}}
	}
	if name != "" {
		sources[len(sources)-1].Linkage = name
	}
	return sources
}

// accessAt returns the instruction at addr if it uses memory. The first one of a string
// function, where an error in its arguments is reported, does not.
func (s *Symbolizer) accessAt(path string, addr x86.Addr) string {
	code := s.module(path).Code(addr)
	if inst, err := x86.Decode(code, addr); err != nil || !inst.HasAccess() {
		return ""
	}
	return x86.Format(code, addr)
}

// AccessSize returns how many bytes the instruction at addr reads or writes first, or 0.
func (s *Symbolizer) AccessSize(path string, addr x86.Addr) int {
	inst, err := x86.Decode(s.module(path).Code(addr), addr)
	if err != nil || !inst.HasAccess() {
		return 0
	}
	return append(inst.Accesses(nil), x86.Access{})[0].Size
}

// isBoilerplate recognises the allocator and the resolver of memcpy, whose own code never ran, and the
// C library's start-up.
// They are in nearly every report, and their lines would cost unpacking the library's DWARF.
func isBoilerplate(name string) bool {
	return slices.Contains([]string{
		"malloc", "calloc", "realloc", "free", "cfree", "memalign", "aligned_alloc", "posix_memalign", "valloc", "pvalloc",
		"__libc_malloc", "__libc_calloc", "__libc_realloc", "__libc_free", "__libc_memalign",
		"memcpy", "__memcpy_chk", "_start", "__libc_start_main", "__libc_start_main_impl", "__libc_start_call_main",
		"start_thread", "clone", "clone3", "__clone", "__clone3",
	}, name) || len(name) > 4 && slices.Contains([]string{"_Znw", "_Zna", "_Zdl", "_Zda"}, name[:4])
}
