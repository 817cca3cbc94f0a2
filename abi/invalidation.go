package abi

import "hoist/internal/sys"

// The entries of invalidation checks. WatchedCode is a CodeSpan. MissesCode is a leaf that takes an
// address and a length, and Writable one that also demands what Addressable does. TouchCode preserves
// every register; it takes the same two arguments, and in CX whether the access writes.
const (
	WatchedCode Entry = "watch.Watched"
	MissesCode  Entry = "watch.Misses"
	Writable    Entry = "watch.Writable"
	TouchCode   Entry = "process.TouchCode"
)

// A CodeSpan holds the code that invalidation checks look for.
type CodeSpan struct {
	Start sys.Addr
	Size  uintptr
}
