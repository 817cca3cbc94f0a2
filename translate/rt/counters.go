package rt

import (
	"syscall"

	"hoist/translate/rt/sys"
)

// A Counter counts one sort of executed check, in a translation made for counting. Such code adds
// to the word at gs:[8*Counter], with no lock, so threads may lose a few counts.
type Counter uint8

// The counters.
const (
	Probes Counter = iota
	AlignmentTests
	RangeTests
	ExactChecks
	counterCount
)

var (
	counterNames = [counterCount]string{"probes", "alignments", "ranges", "exact"}
	counters     [counterCount]uintptr
	counting     bool
)

func startCounting() {
	const setGS = 0x1001
	counting = true
	keepStderr()
	sys.Call(syscall.SYS_ARCH_PRCTL, setGS, sys.Ptr(&counters))
}

//go:noinline
func printCounts() {
	var buf [160]byte
	line := sys.NewText(buf[:])
	line.Add("hoist: executed")
	for i, name := range &counterNames {
		line.Add(" ", name, "=")
		line.Decimal(counters[i])
	}
	line.Add("\n")
	stderr().Write(line.String())
}
