package check

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/failure"
	"hoist/rt/shadow"
)

var (
	counterNames = [abi.Counters]string{"probes", "alignments", "ranges", "exact", "bounds", "lookups", "invalidations"}
	counters     [abi.Counters]uintptr
	Counting     bool
)

func StartCounting() {
	Counting = true
	failure.KeepStderr()
	if !shadow.Enabled {
		sys.Call(syscall.SYS_ARCH_PRCTL, shadow.SetGS, sys.Ptr(&counters))
	}
}

//go:noinline
func PrintCounts() {
	if shadow.Enabled {
		counters = *sys.At[[abi.Counters]uintptr](shadow.Of(0)) // gs leads to the shadow of the first page, which has no other use
	}
	var buf [256]byte
	line := sys.NewText(buf[:])
	line.Add("hoist: executed")
	for i, name := range &counterNames {
		line.Add(" ", name, "=")
		line.Decimal(counters[i])
	}
	line.Add("\n")
	failure.Stderr().Write(line.String())
}
