package afl

import (
	"syscall"
	"unsafe"

	"hoist/internal/sys"
	"hoist/rt/heap"
	"hoist/rt/mem"
	"hoist/rt/stack"
	"hoist/rt/threads"
)

// A short run spends most of its time in page faults, and in work that every run repeats because it starts
// from the same state. So now and then a child, the scout, notes as it exits what it has needed, and the
// server does that much itself, for later children to inherit. No byte or address of the program's changes.

// needs lies in memory that the server shares with its scouts.
type needs struct {
	slabs uintptr
	calls uintptr
	call  [4096]sys.Addr // return addresses whose unwind rule has been looked up
	pages [1 << 18]use   // in the order of eachPage
}

// A use is what the latest scout has seen of a page.
type use uint8

// A fault on a file maps sixteen pages at once, and to copy those at each fork would cost as much as it saves.
// So the next scout gives each of them a mapping of its own, and thereby sees which it needs.
const (
	unused use = iota
	nearFault
	neededOfFile
	neededOfMemory
)

var scout struct {
	needs   *needs
	modules int  // how many the server has loaded
	isOne   bool // this process is a scout
}

// isScouted chooses the runs: many at first, though not those by which the fuzzer times its first input, and then a sample.
func isScouted(run uintptr) bool { return run%16 == 0 && run&(run-1) == 0 || run%2048 == 0 }

// prepareForks does what needs no scout. It comes before the first run, since it moves later blocks and mappings.
//
//go:noinline
func prepareForks() {
	if t := threads.Of(threads.Pointer()); t != nil {
		t.Cache.PrepareForShortRuns(t.ID)
	}
	if threads.Table.Started == 0 { // another thread might write to a page while it is copied
		scout.needs, scout.modules = sys.At[needs](mem.MapShared(unsafe.Sizeof(needs{}))), len(stack.Modules())
		joinMappings()
	}
}

// joinMappings leaves fork fewer mappings to copy. Relocation has split each added segment in three,
// and the kernel joins them again only if all have once been writable.
func joinMappings() {
	for _, m := range stack.Modules() {
		if header := m.Header(); header != nil && m.CodeState == 0 {
			const readExecute = syscall.PROT_READ | syscall.PROT_EXEC
			if start, size := sys.AddrOf(header), uintptr(header.End-header.Self); mem.Protect(start, size, readExecute|syscall.PROT_WRITE) {
				mem.Protect(start, size, readExecute)
			}
		}
	}
}

//go:noinline
func startScout() {
	scout.isOne = true
	spareMappings := 8192
	eachPage(func(page sys.Addr, u *use, state mem.PageState) {
		if *u == nearFault && spareMappings > 0 {
			mem.Isolate(page)
			if spareMappings--; state&mem.PageOfFile != 0 {
				mem.Forget(page, sys.PageSize) // it is inherited
			}
		} else {
			*u = unused
		}
	})
}

//go:noinline
func (n *needs) note() {
	eachPage(func(_ sys.Addr, u *use, state mem.PageState) {
		switch {
		case state&mem.PagePresent == 0:
			*u = unused
		case state&mem.PageOfFile == 0:
			*u = neededOfMemory
		case *u == nearFault:
			*u = neededOfFile
		default:
			*u = nearFault
		}
	})
	n.slabs, n.calls = heap.Slabs(), uintptr(stack.ListKnownCalls(n.call[:]))
}

// followScout runs in the server, once the scout has ended.
//
//go:noinline
func followScout() {
	n := scout.needs
	heap.ProvideSlabs(n.slabs)
	stack.LearnCalls(n.call[:min(n.calls, uintptr(len(n.call)))])
	memory := sys.Open("/proc/self/mem\x00", syscall.O_RDWR)
	eachPage(func(page sys.Addr, u *use, state mem.PageState) {
		if *u == neededOfFile {
			// fork copies no page table of a mapping that is purely a file's. Written over with itself, a page is the process's own.
			sys.Call(syscall.SYS_PWRITE64, uintptr(memory), uintptr(page), 1, uintptr(page))
		} else if *u == neededOfMemory && state&mem.PagePresent == 0 {
			mem.PopulateForReading(page, sys.PageSize)
		}
	})
	memory.Close()
	// Each fork would now copy the file's pages too that only the server has needed.
	eachPage(func(page sys.Addr, _ *use, state mem.PageState) {
		if state&mem.PageOfFile != 0 {
			mem.Forget(page, sys.PageSize)
		}
	})
}

// eachPage yields the pages of the runtime and of the server's modules.
//
//go:noinline
func eachPage(yield func(sys.Addr, *use, mem.PageState)) {
	var pages mem.PageMap
	if pages.Open(); !pages.IsOpen() {
		return
	}
	uses := scout.needs.pages[:]
	scan := func(start, end sys.Addr) {
		for page := start &^ (sys.PageSize - 1); page < end && len(uses) > 0; page, uses = page+sys.PageSize, uses[1:] {
			yield(page, &uses[0], pages.State(page))
		}
	}
	scan(mem.Image.Start, mem.Image.End)
	for _, m := range stack.Modules()[:scout.modules] {
		if header := m.Header(); header != nil {
			scan(header.Loaded(header.Low), header.Loaded(header.End))
		}
	}
	pages.Close()
}
