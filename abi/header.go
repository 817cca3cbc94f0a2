package abi

import (
	"hoist/internal/sys"
)

// Magic starts every Header.
const Magic = 0x01_7473696f68_7f // "\x7fhoist\x01"

// Addr is a link-time address, the kind that objdump and addr2line use.
type Addr uint64

// ModuleFlags say what a module brings to the process.
type ModuleFlags uint64

const (
	// CustomNew marks a module that replaces operator new or delete. The standard operators
	// must then forward as they would natively.
	CustomNew ModuleFlags = 1 << iota
	// Loader marks the dynamic loader, whose opening of a library is redirected.
	Loader
	// Counting marks code that counts the checks that it executes.
	Counting
	// Standalone marks a program that takes no settings from its environment. It may be set-uid.
	Standalone
	// Payload marks a standalone program whose original has data that it may read from its own file.
	Payload
	// HasGo marks a module with Go code, whose system calls the runtime mostly does not see.
	HasGo
	// HasBounds marks a module whose variables are checked, and HasVariables one, other than a library of the
	// system, that has their symbols or DWARF.
	HasBounds
	HasVariables
	// Shadowed marks a module that tracks uninitialised values, and Origins one that records where they were made.
	Shadowed
	Origins
	// WritesUnseen marks such a module if some of its functions are not translated.
	WritesUnseen
	// Pools marks code that checks its accesses against HiddenMap too.
	Pools
	// SeesCodeAccesses marks a module in which every load and store is checked for touching the WatchedCode.
	SeesCodeAccesses
	// CodeAmongData marks a module that needs that of all others: some writable code shares a page with variables.
	CodeAmongData
)

// A Table is an array in the added segment.
type Table struct {
	Addr  Addr
	Count uint64
}

// Header starts the added segment. Every field is eight bytes wide.
type Header struct {
	Magic     uint64
	Flags     ModuleFlags
	Low       Addr // where the original image starts
	Self      Addr // where this header is
	End       Addr // where the added segment ends
	Index     Table
	Rows      Table
	Symbols   Table
	Names     Table
	Notice    Table // what to tell the user of code that is not checked
	Patches   Table
	Writable  Table
	Demands   Table
	Crossings Table
	Tracking  Table // the bytes of the tracking copies
	Frames    Table
	Locals    Table // the objects of the frames
	Globals   Table
	Data      Table // the bytes of the original's sections of variables
	Pointers  Table // link-time addresses, on pages of their own, to which the runtime adds the bias
	Slots     Table // addresses in the runtime, just after Pointers, to which it adds its own
	Opener    Table // the function by which a static program opens libraries, and its size
	Fuzzing   Table // one Fuzzing, if the module has any part in that
	ErrnoFor  Addr  // __errno_location, if the module defines it

	// For a program: what it would have found in its auxiliary vector, and its loader.
	Entry       Addr
	Phdrs       Table
	Interpreter Table

	// For a program too: the runtime with its variables, and where the runtime's constants hold addresses.
	Runtime         Table
	RuntimePointers Table
	RuntimeRules    Table
	// For the loader of a standalone program: the last place where it looks for a library.
	LastFolder Table
}

// Bias returns what the loader added to the module's link-time addresses.
func (h *Header) Bias() sys.Addr { return sys.AddrOf(h) - sys.Addr(h.Self) }

// Loaded returns where a link-time address is in the process.
func (h *Header) Loaded(a Addr) sys.Addr { return h.Bias() + sys.Addr(a) }

// Text returns a table of bytes as a string.
func (h *Header) Text(t Table) string { return sys.String(h.Loaded(t.Addr), uintptr(t.Count)) }
