package rtlink

import (
	"maps"
	"slices"

	"hoist/abi"
	"hoist/translate/rtlink/extract"
)

// quickEntries are tried first by the thunks of these entries. Each is a leaf that takes the same
// arguments, and returns 0 to decline. If it allocates, it also returns a heap.Ahead.
var quickEntries = map[abi.Entry]struct {
	leaf      abi.Entry
	arguments int
	allocates bool
}{
	abi.Malloc: {"alloc.QuickMalloc", 1, true}, abi.Calloc: {"alloc.QuickCalloc", 2, true},
	abi.Realloc: {"alloc.QuickRealloc", 2, true}, abi.ReallocToEmpty: {"alloc.QuickRealloc", 2, true},
	abi.New: {"alloc.QuickNew", 1, true}, abi.NewArray: {"alloc.QuickNewArray", 1, true},
	abi.Free: {"alloc.QuickFree", 1, false}, abi.Delete: {"alloc.QuickDelete", 1, false}, abi.DeleteArray: {"alloc.QuickDeleteArray", 1, false},
	abi.DeleteSized: {"alloc.QuickDeleteSized", 2, false}, abi.DeleteArraySized: {"alloc.QuickDeleteArraySized", 2, false},
}

type convention uint8

const (
	replacesC convention = iota
	precedesC
	preservesAll
	frequent // preserves all too, but needs the direction flag clear, and may not call C or use more than frequentVectors
	leaf
	variable // no code, but data that translated code reads
)

var conventions = map[abi.Entry]convention{
	abi.Malloc: replacesC, abi.Calloc: replacesC, abi.Realloc: replacesC, abi.Free: replacesC, abi.Memalign: replacesC,
	abi.PosixMemalign: replacesC, abi.Valloc: replacesC, abi.Pvalloc: replacesC, abi.UsableSize: replacesC,
	abi.ReallocToEmpty: replacesC, abi.AlignedAlloc: replacesC, abi.MuslAlignedAlloc: replacesC,
	abi.FreeSized: replacesC, abi.FreeAlignedSized: replacesC, abi.Probe: replacesC,
	abi.Trim: replacesC, abi.Info: replacesC, abi.WideInfo: replacesC,

	abi.New: precedesC, abi.NewArray: precedesC, abi.NewAligned: precedesC, abi.NewArrayAligned: precedesC,
	abi.Delete: precedesC, abi.DeleteArray: precedesC, abi.OpenLibrary: precedesC,
	abi.DeleteSized: precedesC, abi.DeleteAligned: precedesC, abi.DeleteSizedAligned: precedesC,
	abi.DeleteArraySized: precedesC, abi.DeleteArrayAligned: precedesC, abi.DeleteArraySizedAligned: precedesC,

	abi.Boot: preservesAll, abi.Syscall: preservesAll, abi.Fault: preservesAll, abi.CheckPlain: preservesAll, abi.CheckMasked: preservesAll,
	abi.CheckBroadcast: preservesAll, abi.CheckCompressed: preservesAll, abi.CheckGathered: preservesAll,
	abi.CheckBitString: preservesAll, abi.CheckRepeated: preservesAll, abi.CheckContract: preservesAll, abi.Offer: preservesAll,
	abi.Misaligned: preservesAll, abi.StartThread: preservesAll, abi.MapAddress: preservesAll, abi.MapAddresses: preservesAll,
	abi.CheckVDSOCall: preservesAll, abi.Tune: preservesAll, abi.ClientRequest: preservesAll,

	abi.CheckBound: preservesAll, abi.RecentVariables: variable,
	abi.FitsVariable: leaf, abi.Together: leaf, abi.Follows: leaf, abi.Reassign: leaf, abi.Ends: leaf, abi.CopyStays: leaf,

	abi.TrackDescending: preservesAll, abi.Track: frequent, abi.MarkFrame: frequent, abi.CopyShadow: frequent, abi.AfterSyscall: preservesAll, abi.AfterHandler: preservesAll,

	abi.StartFuzzing: preservesAll, abi.NextInput: preservesAll,

	abi.WatchedCode: variable, abi.MissesCode: leaf, abi.Writable: leaf, abi.TouchCode: preservesAll,

	abi.Addressable: leaf, abi.Accessible: leaf, abi.Terminated: leaf, abi.CopyFits: leaf,
}

// Entries returns every entry point, in a fixed order.
func Entries() []abi.Entry { return slices.Sorted(maps.Keys(conventions)) }

func goName(e abi.Entry) string { return extract.Package + "/" + string(e) }

// Extract compiles the runtime from its source in dir.
func Extract(dir string) (*extract.Object, error) {
	var roots []string
	for _, entry := range Entries() {
		roots = append(roots, goName(entry))
		if quick, exists := quickEntries[entry]; exists {
			roots = append(roots, goName(quick.leaf))
		}
	}
	return extract.Compile(dir, roots, isSupplied)
}
