package stack

// KeepOneFrame has stacks saved without a walk from now on, for a process whose reports nobody reads.
func KeepOneFrame() { depot.deeper = 1 - Depth }
