// Package symbolize completes the runtime's reports. It takes a log in which frames are given as
// module+offset, and gives it back with source lines, inlined frames, demangled names and the
// faulting instruction, as text or as JSON. It reads the modules that the log names, and their
// separate debug files; it executes nothing.
package symbolize

import (
	"slices"

	"github.com/ianlancetaylor/demangle"

	"hoist/x86"
)

// DebugDir is where the system keeps separate debug files.
const DebugDir = "/usr/lib/debug"

// A Frame is one function of a stack. Whatever is not known is empty.
type Frame struct {
	PC       string `json:"pc,omitempty"`
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Inlined  bool   `json:"inlined,omitempty"`
	Module   string `json:"module,omitempty"`
	Offset   string `json:"offset,omitempty"`

	bare string // the name with no scope or parameters, until it has been demangled
}

// A Symbolizer keeps the modules that it has read. It is for one goroutine.
type Symbolizer struct {
	debugDirs []string
	modules   map[string]*module
}

// New returns a Symbolizer that looks for separate debug files in the given folders.
func New(debugDirs ...string) *Symbolizer {
	return &Symbolizer{debugDirs, map[string]*module{}}
}

// Close closes the modules.
func (s *Symbolizer) Close() {
	for _, m := range s.modules {
		m.close()
	}
	clear(s.modules)
}

func (s *Symbolizer) module(path string) *module {
	if s.modules[path] == nil {
		s.modules[path] = openModule(path, s.debugDirs)
	}
	return s.modules[path]
}

// Resolve returns the functions at a link-time address of a module, innermost first. There is
// always one. name is the symbol there, if the caller knows it.
func (s *Symbolizer) Resolve(path string, addr x86.Addr, name string) []Frame {
	frames := s.functionsAt(path, addr, name)
	for i := range frames {
		const longestName = 12 // bits
		f := &frames[i]
		f.Function, f.bare = demangle.Filter(f.Function, demangle.MaxLength(longestName)), ""
		f.Module, f.Offset, f.Inlined = path, addr.String(), i < len(frames)-1
	}
	return frames
}

// Names is Resolve for suppressions. It gives each function's mangled name and its bare one.
func (s *Symbolizer) Names(path string, addr x86.Addr, name string) (names [][2]string) {
	for _, f := range s.functionsAt(path, addr, name) {
		names = append(names, [2]string{f.Function, f.bare})
	}
	return names
}

func (s *Symbolizer) functionsAt(path string, addr x86.Addr, name string) []Frame {
	m := s.module(path)
	if name == "" {
		name = m.symbolAt(addr)
	}
	var frames []Frame
	if !isPlumbing(name) {
		frames = m.sourceAt(addr)
	}
	if len(frames) == 0 {
		frames = []Frame{{}}
	}
	if name != "" {
		frames[len(frames)-1].Function = name
	}
	return frames
}

// isPlumbing recognises the allocator and the resolver of memcpy, whose own code never ran, and the C library's start-up.
// They are in nearly every report, and their lines would cost unpacking the library's DWARF.
func isPlumbing(name string) bool {
	return slices.Contains([]string{
		"malloc", "calloc", "realloc", "free", "cfree", "memalign", "aligned_alloc", "posix_memalign", "valloc", "pvalloc",
		"__libc_malloc", "__libc_calloc", "__libc_realloc", "__libc_free", "__libc_memalign",
		"memcpy", "__memcpy_chk", "_start", "__libc_start_main", "__libc_start_main_impl", "__libc_start_call_main",
		"start_thread", "clone", "clone3", "__clone", "__clone3",
	}, name) || len(name) > 4 && slices.Contains([]string{"_Znw", "_Zna", "_Zdl", "_Zda"}, name[:4])
}
