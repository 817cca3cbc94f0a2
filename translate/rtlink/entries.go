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
	Malloc        Entry = ".Malloc"
	Calloc        Entry = ".Calloc"
	Realloc       Entry = ".Realloc"
	Free          Entry = ".Free"
	Memalign      Entry = ".Memalign"
	PosixMemalign Entry = ".PosixMemalign"
	Valloc        Entry = ".Valloc"
	Pvalloc       Entry = ".Pvalloc"
	UsableSize    Entry = ".UsableSize"

	ReallocToEmpty   Entry = ".ReallocToEmpty"
	AlignedAlloc     Entry = ".AlignedAlloc"
	MuslAlignedAlloc Entry = ".MuslAlignedAlloc"
	FreeSized        Entry = ".FreeSized"
	FreeAlignedSized Entry = ".FreeAlignedSized"
	Probe            Entry = ".Probe"
)

// Entries that follow the C convention and also preserve their arguments, so that the function
// that they replace can still run if they return 0.
const (
	New             Entry = ".New"
	NewArray        Entry = ".NewArray"
	NewAligned      Entry = ".NewAligned"
	NewArrayAligned Entry = ".NewArrayAligned"
	Delete          Entry = ".Delete"
	DeleteArray     Entry = ".DeleteArray"
	OpenLibrary     Entry = ".OpenLibrary"

	DeleteSized             Entry = ".DeleteSized"
	DeleteAligned           Entry = ".DeleteAligned"
	DeleteSizedAligned      Entry = ".DeleteSizedAligned"
	DeleteArraySized        Entry = ".DeleteArraySized"
	DeleteArrayAligned      Entry = ".DeleteArrayAligned"
	DeleteArraySizedAligned Entry = ".DeleteArraySizedAligned"
)

// Entries that preserve every register and flag, except as the Go function says.
const (
	Boot            Entry = ".Boot"
	Syscall         Entry = ".Syscall"
	StartThread     Entry = ".StartThread"
	MapAddress      Entry = ".MapAddress"
	MapAddresses    Entry = ".MapAddresses"
	Offer           Entry = ".Offer"
	CheckPlain      Entry = ".CheckPlain"
	CheckMasked     Entry = ".CheckMasked"
	CheckBroadcast  Entry = ".CheckBroadcast"
	CheckCompressed Entry = ".CheckCompressed"
	CheckGathered   Entry = ".CheckGathered"
	CheckBitString  Entry = ".CheckBitString"
	CheckRepeated   Entry = ".CheckRepeated"
	CheckContract   Entry = ".CheckContract"
	Misaligned      Entry = ".Misaligned"
	checkVDSOCall   Entry = ".CheckVDSOCall"
	fault           Entry = ".Fault"
)

// Leaves are called with no thunk. Each takes two arguments in rax and rbx and returns a truth
// value in al. The caller saves what it needs of the Leaf's Clobbers.
const (
	Addressable Entry = "/heap.Addressable"
	Terminated  Entry = ".Terminated"
	CopyFits    Entry = ".CopyFits"
)

// quickEntries are tried first by the thunks of these entries. Each is a leaf that takes the same
// arguments, and returns 0 to decline. If it allocates, it also returns a heap.Ahead.
var quickEntries = map[Entry]struct {
	leaf      Entry
	allocates bool
}{
	Malloc: {".QuickMalloc", true}, Calloc: {".QuickCalloc", true},
	New: {".QuickNew", true}, NewArray: {".QuickNewArray", true},
	Free: {".QuickFree", false}, Delete: {".QuickDelete", false}, DeleteArray: {".QuickDeleteArray", false},
	DeleteSized: {".QuickDeleteSized", false}, DeleteArraySized: {".QuickDeleteArraySized", false},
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

func (e Entry) goName() string { return extract.Package + string(e) }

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
