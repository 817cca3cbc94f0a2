package heap

import "hoist/abi"

// Tuning holds what a user may change.
type Tuning struct {
	// Quarantine is how many bytes of chunks, with their records, are freed after a block before
	// its chunk is reused. Zero means 20 MB.
	Quarantine uintptr
	// Redzone, if larger than a block's usual one, is the least distance to the next block.
	Redzone uintptr
}

const defaultQuarantine = 20 << 20

var tuning Tuning

// Start must come before the first allocation.
func Start(t Tuning) {
	if tuning = t; t.Quarantine == 0 {
		tuning.Quarantine = defaultQuarantine
	}
	tabulateClasses()
	zeroes.Set(0, abi.Poison)
	poisoned.Set(abi.Poison, abi.Poison)
	SetFill(DefaultFill, false)
}

// DefaultFill is the byte of new blocks, as under AddressSanitizer. Eight of it are no valid pointer.
const DefaultFill = 0xbe

// FilledPrefix is how much of a new block always gets the fill. The rest of a large one stays untouched.
const FilledPrefix = 4096

var fillsWhole bool

// SetFill sets the byte of new blocks, and whether all of a large block gets it.
func SetFill(value byte, whole bool) {
	fresh.Set(value, abi.Poison)
	fillsWhole = whole
}
