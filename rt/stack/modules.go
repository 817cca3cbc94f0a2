// Package stack walks the program's call stacks with the tables that the translator made, keeps
// the stacks of allocations and frees, and maps translated code back to the original binary.
package stack

import (
	"sync/atomic"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/mem"
)

// A Module is a translated file that is, or was, loaded.
type Module struct {
	Path      string // of the original
	Bias      sys.Addr
	CodeState sys.Addr    // belongs to package watch
	header    *abi.Header // nil once unloaded
	low, high sys.Addr
}

const maxModules = 1 << 14

var (
	lock    mem.Lock // guards changes to modules and to the depot
	modules struct {
		count atomic.Uint32
		list  [maxModules]Module
	}
)

// Lock returns the lock of the state that threads share, which fork must hold.
func Lock() *mem.Lock { return &lock }

// Modules returns every module that has been loaded.
func Modules() []Module { return modules.list[:modules.count.Load()] }

// Register adds a module that has just been mapped.
func Register(header *abi.Header, path string) {
	lock.Lock()
	known := Modules()
	i := 0
	for i < len(known) && (known[i].header != nil || known[i].Path != path) {
		i++
	}
	if i < maxModules {
		m := &modules.list[i]
		if i == len(known) {
			m.Path = mem.Keep(path)
		}
		m.Bias, m.low, m.high = header.Bias(), header.Loaded(header.Low), header.Loaded(header.End)
		m.header, m.CodeState = header, 0
		modules.count.Store(uint32(max(len(known), i+1)))
	}
	lock.Unlock()
}

// Unloads counts the modules that have gone.
var Unloads uintptr

// Unregister forgets the modules whose tables lie in a range that is about to be unmapped.
func Unregister(start sys.Addr, n uintptr) {
	known := Modules()
	for i := range known {
		m := &known[i]
		if m.header == nil || uintptr(sys.AddrOf(m.header)-start) >= n {
			continue
		}
		lock.Lock()
		detachStacks(m, uintptr(i))
		m.header = nil
		Unloads++
		forgetRules()
		for memo := memos; memo != nil; memo = memo.next {
			memo.forget()
		}
		lock.Unlock()
	}
}

// ModuleAt returns the loaded module that holds a, or nil. The program is tried last, because the
// kernel leaves the gaps between its segments free for others.
func ModuleAt(a sys.Addr) *Module {
	known := Modules()
	for i := len(known) - 1; i >= 0; i-- {
		if m := &known[i]; m.low <= a && a < m.high && m.header != nil {
			return m
		}
	}
	return nil
}

// Header returns what the translator recorded of the module, or nil once it is unloaded.
func (m *Module) Header() *abi.Header { return m.header }

// Flags returns what the translator found in the module.
func (m *Module) Flags() abi.ModuleFlags { return m.header.Flags }

// RowAt returns the module and the row that cover the translated code at pc.
func RowAt(pc sys.Addr) (*Module, abi.Row, bool) {
	m := ModuleAt(pc)
	if m == nil {
		return nil, abi.Row{}, false
	}
	row, found := m.header.RowAt(abi.Addr(pc - m.Bias))
	return m, row, found
}

// A Location is a place in the original program.
type Location struct {
	Module *Module  // nil outside every module
	Addr   abi.Addr // link-time address in Module; otherwise the address in the process
}

// Function returns the name of the function at l, or "".
func (l Location) Function() string {
	if l.Module == nil || l.Module.header == nil {
		return ""
	}
	return l.Module.header.SymbolAt(l.Addr)
}

// PC returns the address in the process of the original code at l.
func (l Location) PC() sys.Addr {
	if l.Module == nil {
		return sys.Addr(l.Addr)
	}
	return l.Module.Bias + sys.Addr(l.Addr)
}

// Locate returns the original instruction for the code at pc, an entry of a Trace. It returns
// false for code that is hoist's alone.
func Locate(pc sys.Addr) (Location, bool) {
	if pc&detached != 0 {
		return Location{&modules.list[(pc&^detached)>>detachedBits], abi.Addr(pc & (1<<detachedBits - 1))}, true
	}
	m, row, translated := RowAt(pc)
	switch {
	case m == nil:
		return Location{Addr: abi.Addr(pc)}, !mem.InImage(pc)
	case !translated:
		return Location{m, abi.Addr(pc - m.Bias)}, true
	}
	return Location{m, row.OriginOf(abi.Addr(pc - m.Bias))}, row.Origin != 0
}

// FunctionAt returns where the original function starts that holds an entry of a trace, or 0.
func FunctionAt(pc sys.Addr) sys.Addr {
	at, _ := Locate(pc)
	if at.Module == nil {
		return 0
	}
	header := at.Module.Header()
	if i, past := header.SymbolsIn(at.Addr, at.Addr+1); i < past {
		return header.Loaded(header.Functions()[i].Start)
	}
	return 0
}
