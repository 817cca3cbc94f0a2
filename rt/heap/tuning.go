package heap

import (
	"hoist/abi"
)

// Tuning holds what a user may change. Set it before the first allocation.
var Tuning struct {
	// Quarantine is how many bytes are freed after a block before its chunk is reused.
	// Zero means 20 MB.
	Quarantine uintptr
	// Redzone, if larger than a block's usual one, is the least distance to the next block.
	Redzone uintptr
}

// defaultQuarantine is the default of Tuning.Quarantine. Blocks count with their size rounded up to Granule.
const defaultQuarantine = 20 << 20

func quarantineSize() uintptr {
	if Tuning.Quarantine == 0 {
		return defaultQuarantine
	}
	return Tuning.Quarantine
}

// redzoneFor grows with the block, because larger blocks hold larger elements and so are
// overrun by more.
func redzoneFor(size uintptr) uintptr {
	redzone := uintptr(4 * abi.Redzone)
	if size <= 448 {
		redzone = 2 * abi.Redzone
	}
	if size <= 64 {
		redzone = abi.Redzone
	}
	return max(redzone, Tuning.Redzone)
}
