package summary

import (
	"hoist/platform"
	"hoist/x86"
	"hoist/x86/image"
)

// allocatorSummary returns the contract of a symbol of the malloc family. hoist replaces these, so
// the body does not matter.
func allocatorSummary(img *image.Image, symbol *image.Symbol) (Summary, bool) {
	summary := Summary{Clobbers: callerSaved}
	switch symbol.Name {
	case "malloc", "valloc", "pvalloc":
		summary.Fresh = Allocation{Size: x86.RDI, MayBeNull: true}
	case "calloc":
		summary.Fresh = Allocation{Size: x86.RSI, Count: x86.RDI, MayBeNull: true}
	case "aligned_alloc", "memalign":
		summary.Fresh = Allocation{Size: x86.RSI, MayBeNull: true}
	case "realloc":
		summary.Fresh, summary.MayFree = Allocation{Size: x86.RSI, MayBeNull: true}, true
	case "reallocarray":
		summary.Fresh, summary.MayFree = Allocation{Size: x86.RDX, Count: x86.RSI, MayBeNull: true}, true
	case "free", "cfree", "free_sized", "free_aligned_sized":
		summary.MayFree = true
	case "posix_memalign", "malloc_usable_size":
	default:
		return Summary{}, false
	}
	return summary, platform.BelongsToAllocator(img, symbol)
}

// slotSummary returns what is known of a function that the loader binds, whose code we cannot see.
func slotSummary(img *image.Image, slot x86.Addr) Summary {
	summary, symbol := unknownCallee(), img.SlotSymbol(slot)
	if symbol == nil {
		return summary
	}
	if contract, ok := allocatorSummary(img, symbol); ok {
		return contract
	}
	switch symbol.Name {
	case "_Znwm", "_Znam", "_ZnwmSt11align_val_t", "_ZnamSt11align_val_t":
		// A replacement or a new-handler may do anything, but C++ still demands a fresh block.
		summary.Fresh = Allocation{Size: x86.RDI}
	case "_ZnwmRKSt9nothrow_t", "_ZnamRKSt9nothrow_t":
		summary.Fresh = Allocation{Size: x86.RDI, MayBeNull: true}
	default:
		summary.MayFree = !platform.IsBuiltin(symbol.Name) || !platform.LeadsToCLibrary(img, slot, symbol)
	}
	return summary
}
