package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
)

// boundGarbage sets how far the heap may grow between collections. Go's default, to twice what is live,
// collects a small heap too often, and lets a browser's code take more than a machine can afford.
func boundGarbage() {
	var machine syscall.Sysinfo_t
	if syscall.Sysinfo(&machine) == nil {
		debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), int64(machine.Totalram)*int64(machine.Unit)/2))
	}
	if _, chosen := syscall.Getenv("GOGC"); !chosen {
		paceAfterCollection()
	}
}

func paceAfterCollection() {
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		const least, most = 96 << 20, 192 << 20 // bytes of garbage
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		live := max(sample[0].Value.Uint64(), 4<<20)
		debug.SetGCPercent(int(100 * max(least, min(live, most), live/5) / live))
		paceAfterCollection()
	}, struct{}{})
}
