package rtlink

import (
	"maps"
	"slices"

	"hoist/translate/rtlink/extract"
)

// Entry is an entry point of the runtime: the name of a Go function, relative to package rt.
type Entry string

// Entries that follow the C calling convention, and so replace a C function.
const (
	Malloc        Entry = "alloc.Malloc"
	Calloc        Entry = "alloc.Calloc"
	Realloc       Entry = "alloc.Realloc"
	Free          Entry = "alloc.Free"
	Memalign      Entry = "alloc.Memalign"
	PosixMemalign Entry = "alloc.PosixMemalign"
	Valloc        Entry = "alloc.Valloc"
	Pvalloc       Entry = "alloc.Pvalloc"
	UsableSize    Entry = "alloc.UsableSize"

	ReallocToEmpty   Entry = "alloc.ReallocToEmpty"
	AlignedAlloc     Entry = "alloc.AlignedAlloc"
	MuslAlignedAlloc Entry = "alloc.MuslAlignedAlloc"
	FreeSized        Entry = "alloc.FreeSized"
	FreeAlignedSized Entry = "alloc.FreeAlignedSized"
	Probe            Entry = "alloc.Probe"
)

// Entries that follow the C convention and also preserve their arguments, so that the function
// that they replace can still run if they return 0.
const (
	New             Entry = "alloc.New"
	NewArray        Entry = "alloc.NewArray"
	NewAligned      Entry = "alloc.NewAligned"
	NewArrayAligned Entry = "alloc.NewArrayAligned"
	Delete          Entry = "alloc.Delete"
	DeleteArray     Entry = "alloc.DeleteArray"
	OpenLibrary     Entry = "process.OpenLibrary"

	DeleteSized             Entry = "alloc.DeleteSized"
	DeleteAligned           Entry = "alloc.DeleteAligned"
	DeleteSizedAligned      Entry = "alloc.DeleteSizedAligned"
	DeleteArraySized        Entry = "alloc.DeleteArraySized"
	DeleteArrayAligned      Entry = "alloc.DeleteArrayAligned"
	DeleteArraySizedAligned Entry = "alloc.DeleteArraySizedAligned"
)

// Entries that preserve every register and flag, except as the Go function says.
const (
	Boot            Entry = "process.Boot"
	Syscall         Entry = "process.Syscall"
	StartThread     Entry = "signals.StartThread"
	MapAddress      Entry = "process.MapAddress"
	MapAddresses    Entry = "process.MapAddresses"
	Offer           Entry = "alloc.Offer"
	CheckPlain      Entry = "check.Plain"
	CheckMasked     Entry = "check.Masked"
	CheckBroadcast  Entry = "check.Broadcast"
	CheckCompressed Entry = "check.Compressed"
	CheckGathered   Entry = "check.Gathered"
	CheckBitString  Entry = "check.BitString"
	CheckRepeated   Entry = "check.Repeated"
	CheckContract   Entry = "check.Call"
	Misaligned      Entry = "check.Misaligned"
	checkVDSOCall   Entry = "check.VDSOCall"
	fault           Entry = "process.Fault"
)

// Leaves are called with no thunk. Each takes two arguments in rax and rbx and returns a truth
// value in al. The caller saves what it needs of the Leaf's Clobbers.
const (
	Addressable Entry = "heap.Addressable"
	Terminated  Entry = "check.Terminated"
	CopyFits    Entry = "check.CopyFits"
)

// quickEntries are tried first by the thunks of these entries. Each is a leaf that takes the same
// arguments, and returns 0 to decline. If it allocates, it also returns a heap.Ahead.
var quickEntries = map[Entry]struct {
	leaf      Entry
	allocates bool
}{
	Malloc: {"alloc.QuickMalloc", true}, Calloc: {"alloc.QuickCalloc", true},
	New: {"alloc.QuickNew", true}, NewArray: {"alloc.QuickNewArray", true},
	Free: {"alloc.QuickFree", false}, Delete: {"alloc.QuickDelete", false}, DeleteArray: {"alloc.QuickDeleteArray", false},
	DeleteSized: {"alloc.QuickDeleteSized", false}, DeleteArraySized: {"alloc.QuickDeleteArraySized", false},
}

type convention uint8

const (
	replacesC convention = iota
	precedesC
	preservesAll
	leaf
)

var conventions = map[Entry]convention{
	Malloc: replacesC, Calloc: replacesC, Realloc: replacesC, Free: replacesC, Memalign: replacesC,
	PosixMemalign: replacesC, Valloc: replacesC, Pvalloc: replacesC, UsableSize: replacesC,
	ReallocToEmpty: replacesC, AlignedAlloc: replacesC, MuslAlignedAlloc: replacesC,
	FreeSized: replacesC, FreeAlignedSized: replacesC, Probe: replacesC,

	New: precedesC, NewArray: precedesC, NewAligned: precedesC, NewArrayAligned: precedesC,
	Delete: precedesC, DeleteArray: precedesC, OpenLibrary: precedesC,
	DeleteSized: precedesC, DeleteAligned: precedesC, DeleteSizedAligned: precedesC,
	DeleteArraySized: precedesC, DeleteArrayAligned: precedesC, DeleteArraySizedAligned: precedesC,

	Boot: preservesAll, Syscall: preservesAll, fault: preservesAll, CheckPlain: preservesAll, CheckMasked: preservesAll,
	CheckBroadcast: preservesAll, CheckCompressed: preservesAll, CheckGathered: preservesAll,
	CheckBitString: preservesAll, CheckRepeated: preservesAll, CheckContract: preservesAll, Offer: preservesAll,
	Misaligned: preservesAll, StartThread: preservesAll, MapAddress: preservesAll, MapAddresses: preservesAll,
	checkVDSOCall: preservesAll,

	Addressable: leaf, Terminated: leaf, CopyFits: leaf,
}

// Entries returns every entry point, in a fixed order.
func Entries() []Entry { return slices.Sorted(maps.Keys(conventions)) }

func (e Entry) goName() string { return extract.Package + "/" + string(e) }

// Extract compiles the runtime from its source in dir.
func Extract(dir string) (*extract.Object, error) {
	var roots []string
	for _, entry := range Entries() {
		roots = append(roots, entry.goName())
		if quick, exists := quickEntries[entry]; exists {
			roots = append(roots, quick.leaf.goName())
		}
	}
	return extract.Compile(dir, roots, isSupplied)
}
