package leak

import (
	"syscall"

	"hoist/internal/sys"
	"hoist/report"
)

// scanStacks scans an anonymous mapping, in which whatever lies above a guard may be a thread's
// stack. A guard is a mapping of its own, just below this one, or else pages within it: glibc uses
// those from 2.42, and its stacks then merge into one mapping.
func (s *Search) scanStacks(m *mapping, guarded bool, own sys.Addr) {
	for start := m.start; start < m.end; guarded = true {
		end := start
		for end < m.end && !s.pages.IsGuard(end) {
			end += sys.PageSize
		}
		if guarded {
			start = s.liveStart(start, end, own)
		}
		s.scanPages(start, end, report.Reachable, true)
		start = end + sys.PageSize
	}
}

// liveStart returns where the live part starts of a range that may be a thread's stack.
func (s *Search) liveStart(start, end, own sys.Addr) sys.Addr {
	lowest := end
	if start <= own {
		lowest = min(lowest, own)
	}
	for i := range s.world.threads {
		if sp := s.world.threads[i].liveStack(); start <= sp {
			lowest = min(lowest, sp)
		}
	}
	if lowest < end {
		return lowest &^ 7
	}
	return s.pastEndedThread(start, end)
}

// A descriptor is the start of a C library's struct pthread, which lies above a thread's stack and
// its thread-local variables. The ABI fixes self and canary.
type descriptor struct {
	self, dtv uintptr
	selfAgain uintptr // in musl, the link of a list that an ended thread has left
	_         [2]uintptr
	canary    uintptr
}

// A threadLayout is the layout of a descriptor, as inferred from the calling thread's.
type threadLayout struct {
	canary   uintptr
	tidField uintptr // the offset of the thread's id, which is positive until it ends; or 0
}

// Where every glibc from 2.17 to 2.43 has the id, and the flags that libthread_db reads.
const glibcTidField, glibcFlagsField = 0x2d0, 0x308

// descriptorSpan is how much of a descriptor is searched for the id.
const descriptorSpan = 0x400

func (l *threadLayout) learn() {
	const getFS, headerSize = 0x1003, 0x30
	var own sys.Addr
	sys.Call(syscall.SYS_ARCH_PRCTL, getFS, sys.Ptr(&own))
	tid := int32(sys.Tid())
	isID := func(field uintptr) bool {
		return sys.Readable(own.Plus(field)) && *sys.At[int32](own.Plus(field)) == tid
	}
	if !sys.Readable(own) {
		return
	}
	// A small id may also be the value of some other field, so the usual place is tried first.
	if isID(glibcTidField) {
		l.tidField = glibcTidField
	}
	for field := uintptr(headerSize); l.tidField == 0 && field < descriptorSpan; field += 4 {
		if isID(field) {
			l.tidField = field
		}
	}
	if l.tidField != 0 {
		l.canary = sys.At[descriptor](own).canary
	}
}

// isReleased reports whether glibc keeps a descriptor only for reuse, since the thread was joined or detached.
func (l *threadLayout) isReleased(d sys.Addr) bool {
	const terminated = 0x20
	return l.tidField == glibcTidField && *sys.At[uint32](d + glibcFlagsField)&terminated != 0
}

// pastEndedThread skips the stack of a thread that has ended. Its frames and its thread-local
// variables are dead, and so are its argument and its result once nothing can join it.
func (s *Search) pastEndedThread(start, end sys.Addr) sys.Addr {
	l := &s.layout
	size := l.tidField + 4
	if l.tidField == glibcTidField {
		size = glibcFlagsField + 4
	}
	for page := start; page < end && l.tidField != 0; page += sys.PageSize {
		if !s.pages.Touched(page) || !sys.Readable(page) {
			continue
		}
		for at := page; at < page+sys.PageSize && at.Plus(size) <= end; at += 8 {
			d := sys.At[descriptor](at)
			if d.self != uintptr(at) || d.selfAgain != uintptr(at) || d.canary != l.canary {
				continue
			}
			if *sys.At[int32](at.Plus(l.tidField)) > 0 {
				return start
			}
			// glibc points to the second entry of the DTV, the vector of thread-local blocks.
			s.scanWords([]uintptr{d.dtv - 16}, report.Reachable)
			if l.isReleased(at) {
				return sys.PageAfter(at)
			}
			return at
		}
	}
	return start
}
