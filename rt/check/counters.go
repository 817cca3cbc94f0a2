package check

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/failure"
)

var (
	counterNames = [abi.Counters]string{"probes", "alignments", "ranges", "exact", "bounds", "lookups"}
	counters     [abi.Counters]uintptr
	Counting     bool
)

func StartCounting() {
	const setGS = 0x1001
	Counting = true
	failure.KeepStderr()
	sys.Call(syscall.SYS_ARCH_PRCTL, setGS, sys.Ptr(&counters))
}

//go:noinline
func PrintCounts() {
	var buf [160]byte
	line := sys.NewText(buf[:])
	line.Add("hoist: executed")
	for i, name := range &counterNames {
		line.Add(" ", name, "=")
		line.Decimal(counters[i])
	}
	line.Add("\n")
	failure.Stderr().Write(line.String())
}
