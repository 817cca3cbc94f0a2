package leak

import (
	"syscall"

	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/heap"
	"hoist/rt/mem"
	"hoist/rt/pool"
	"hoist/rt/stack"
)

// omitReleased leaves out of the groups the blocks that release frees, in a copy of the process.
// What they point to stays reachable. release returns false if the C library has no such function.
// The caller holds the heap's lock.
func (s *Search) omitReleased(release func() bool) {
	const noExitSignal, patience = 0, 2 // seconds, for a lock that a stopped thread holds
	count := uintptr(len(s.kinds))
	shared := mem.MapShared(count)
	if shared == 0 {
		return
	}
	s.released = sys.Slice[bool](shared, count)
	copy := sys.Call(syscall.SYS_CLONE, noExitSignal)
	if copy > 0 {
		sys.Call(syscall.SYS_WAIT4, uintptr(copy), 0, syscall.WALL)
	}
	if copy != 0 {
		return
	}
	heap.Lock().Reset()
	pool.Lock().Reset()
	sys.SetAction(syscall.SIGALRM, &sys.Action{}, nil)
	sys.Call(syscall.SYS_ALARM, patience)
	isStatic := !release()
	sys.Call(syscall.SYS_ALARM, 0)
	for number, kind := range s.kinds {
		if kind != report.Reachable && kind != report.Possible {
			continue
		}
		if block, live := s.census.Live(uintptr(number)); !live || isStatic && isLibrarysOwn(block) {
			s.released[number] = true
		}
	}
	sys.Exit(0)
}

func (s *Search) isReleased(number uintptr) bool {
	return number < uintptr(len(s.released)) && s.released[number]
}

// isLibrarysOwn recognises glibc's own blocks in a static program, which lacks the function that frees them.
func isLibrarysOwn(block heap.Block) bool {
	for _, pc := range stack.ID(block.Allocation.Stack).Trace() {
		switch at, _ := stack.Locate(pc); at.Function() {
		case "_IO_file_doallocate", "_IO_wfile_doallocate", "_dl_non_dynamic_init":
			return true
		}
	}
	return false
}
