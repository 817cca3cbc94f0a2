package translate

import (
	"slices"

	"hoist/abi"
	"hoist/translate/rtlink"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

func (j *job) defines(name string) bool {
	s := j.img.Lookup(name)
	return s != nil && s.Kind == image.Func
}

func (j *job) imports(names ...string) bool {
	return slices.ContainsFunc(j.img.Imports(), func(s *image.Symbol) bool { return slices.Contains(names, s.Name) })
}

// isCLibrary also holds for a static program, which has only the parts of the library that it uses.
func (j *job) isCLibrary() bool {
	return j.defines("__libc_start_main") && (j.defines("malloc") || j.defines("__init_libc"))
}

func (j *job) isMusl() bool { return j.isCLibrary() && (j.isLoader() || j.defines("__init_libc")) }

func makesSystemCall(fn *cfg.Func) bool {
	return slices.ContainsFunc(fn.Insts, func(in x86.Inst) bool { return in.Op == x86.SYSCALL })
}

func (j *job) findHooks() error {
	j.hookNames = map[x86.Addr]string{}
	if j.hooksOnly() {
		j.flags |= abi.Loader
		return nil
	}
	if j.isLoader() && j.defines("open") {
		j.Hooks.Precede(j.img.Lookup("open").Addr, rtlink.OpenLibrary)
	}
	j.hookSymbolizers()
	if j.options.NoChecks {
		return nil
	}
	if j.isCLibrary() {
		j.hookStringFunctions()
	} else if j.needsAllocator() {
		j.spareStringFunctions()
	}
	j.hookGo()
	return j.hookAllocator()
}

// hookSymbolizers serves the functions that name an address, which may be one of translated code.
func (j *job) hookSymbolizers() {
	for name, entry := range map[string]rtlink.Entry{
		"dladdr": rtlink.MapAddress, "dladdr1": rtlink.MapAddress,
		"backtrace_symbols": rtlink.MapAddresses, "backtrace_symbols_fd": rtlink.MapAddresses,
	} {
		if s := j.img.Lookup(name); j.defines(name) && s.Global && j.hasEntryAt(s.Addr) {
			j.Hooks.Adjust(s.Addr, entry)
		}
	}
}

// selectFunctions decides which functions are translated. Those that the runtime needs always are.
func (j *job) selectFunctions() error {
	j.Translated = make([]bool, len(j.Program.Funcs))
	for _, fn := range j.Program.Funcs {
		switch {
		case j.leftAlone[fn.ID] != "":
		case !j.hooksOnly() && (j.options.Only == nil || j.options.Only(fn)),
			makesSystemCall(fn),
			slices.ContainsFunc(fn.Entries, func(e cfg.Entry) bool { return j.Hooks.Replaces(e.Addr) }):
			j.Translated[fn.ID] = true
		default:
			j.leftAlone[fn.ID] = "not selected"
		}
	}
	return nil
}

// nameHook keeps the most familiar of a hooked function's names, which is mostly the shortest.
func (j *job) nameHook(addr x86.Addr, name string) {
	if old := j.hookNames[addr]; old == "" || old == "bcmp" || name != "bcmp" && len(name) < len(old) {
		j.hookNames[addr] = name
	}
}

func (j *job) hasEntryAt(addr x86.Addr) bool {
	fn := j.Program.FuncAt(addr)
	return fn != nil && slices.ContainsFunc(fn.Entries, func(e cfg.Entry) bool { return e.Addr == addr })
}
