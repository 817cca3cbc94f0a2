package leak

import (
	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/mem"
	"hoist/rt/pool"
	"hoist/rt/shadow"
	"hoist/rt/stack"
)

// A mapping is one line of /proc/self/maps.
type mapping struct {
	start, end        sys.Addr
	permissions, path string
}

func parseMapping(line string) (m mapping) {
	start, line := sys.Digits(line, 16)
	end, line := sys.Digits(line[1:], 16)
	m.start, m.end, m.permissions = sys.Addr(start), sys.Addr(end), line[1:5]
	for range 5 {
		_, line, _ = sys.Cut(line, ' ')
	}
	m.path = sys.Trim(line)
	return m
}

func (m *mapping) isPrivate() bool { return m.permissions[3] == 'p' }

func (m *mapping) isAnonymous() bool {
	_, isNamed := sys.CutPrefix(m.path, "[anon:")
	return m.isPrivate() && (m.path == "" || isNamed)
}

// isRoot excludes the runtime's part of the address space, and devices, which reading may disturb.
// Private data counts even if it is read-only now, since it may have been written first, as RELRO data is.
func (m *mapping) isRoot() bool {
	device, inDev := sys.CutPrefix(m.path, "/dev/")
	_, isShared := sys.CutPrefix(device, "shm/")
	_, isKernels := sys.CutPrefix(m.path, "[v")
	_, isZero := sys.CutPrefix(device, "zero")
	return (m.permissions[:2] == "rw" || m.permissions == "r--p" && !isKernels) && (!inDev || isShared || isZero) &&
		(m.start < abi.HeapBase || m.start >= mem.RuntimeEnd) && !pool.InMap(m.start) && !shadow.Reserves(m.start, 1)
}

func (s *Search) scanRoots(exit stack.Frame, files *mem.FileBuffer) bool {
	const limit = 1 << 30
	maps, err := files.Read("/proc/thread-self/maps\x00", limit)
	if err != 0 {
		return false
	}
	s.pages.Open()
	s.layout.learn()
	own := s.scanExitFrames(exit)
	for i := range s.world.threads {
		s.scanRegisters(&s.world.threads[i])
	}
	var below mapping
	for rest := maps; rest != ""; {
		var line string
		line, rest, _ = sys.Cut(rest, '\n')
		m := parseMapping(line)
		switch {
		case !m.isRoot():
		case m.path == "[stack]" || shadow.Enabled && m.end == shadow.StackTop:
			s.scanPages(s.liveStart(m.start, m.end, own), m.end, report.Reachable, true)
		case m.isAnonymous():
			s.scanStacks(&m, below.end == m.start && below.permissions == "---p", own)
		default:
			s.scanPages(m.start, m.end, report.Reachable, m.isPrivate())
		}
		below = m
	}
	files.Drop(maps)
	return true
}

// exitDepth returns how many frames lie between a system call and the caller of a function that ends
// the process, or 0 if that function is not among them.
func exitDepth(first stack.Frame, function string) int {
	const searchDepth = 6
	for f, depth := first, 1; f.PC != 0 && depth <= searchDepth; f, depth = f.Caller(), depth+1 {
		if at, _ := stack.Locate(f.PC - 1); at.Function() == function && f.Caller().PC != 0 {
			return depth
		}
	}
	return 0
}

// CalledExit reports whether the process ends by way of exit, which runs its handlers, and not straight by _exit.
func CalledExit(f stack.Frame) bool { return exitDepth(f, "exit") != 0 }

// scanExitFrames returns where the calling thread's stack is live. The frames of exit lie where
// main's were, and their unused slots hold its stale pointers, so of those frames it scans only
// the places where the program's registers may have been pushed.
func (s *Search) scanExitFrames(f stack.Frame) sys.Addr {
	const pushes = 6
	for range max(exitDepth(f, "exit"), exitDepth(f, "quick_exit")) {
		if top := f.Caller().SP - 8; top-f.SP >= 8*pushes {
			s.scanWords(words(top-8*pushes, top), report.Reachable)
		}
		f = f.Caller()
	}
	return f.SP
}

// scanPages scans memory that may be huge and mostly untouched, or protected in places.
func (s *Search) scanPages(start, end sys.Addr, from report.LeakKind, private bool) {
	const worthAsking = 16 * sys.PageSize
	sparse := private && end-start >= worthAsking
	for start < end {
		stop := min(sys.PageAfter(start), end)
		if (!sparse || s.pages.Touched(start)) && !mem.InImage(start) && sys.Readable(start&^7) {
			s.scanWords(words(start, stop), from)
		}
		start = stop
	}
}
