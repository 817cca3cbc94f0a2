package failure

import (
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/heap"
	"hoist/rt/mem"
	"hoist/rt/self"
	"hoist/rt/threads"
)

// By client requests a program can keep errors from being reported or counted.
var muting struct {
	lock      mem.Lock
	used      bool
	ranges    rangeSet // of accesses that start there
	permitted rangeSet // of the heap's own bad bytes
}

// Mute adds to the number of times that a thread has disabled reports.
func Mute(t *threads.Thread, change int) { t.Muted, muting.used = max(t.Muted+change, 0), true }

// MuteRange disables or enables the reports of accesses to n bytes.
func MuteRange(a sys.Addr, n uintptr, muted bool) { muting.ranges.change(a, n, muted) }

// Permit says whether the program has declared accessible those of n bytes that are in no block of the heap.
func Permit(a sys.Addr, n uintptr, permitted bool) {
	if permitted || muting.permitted.count > 0 {
		muting.permitted.change(a, n, permitted)
	}
}

func isMuted(e *Error) bool {
	if !muting.used {
		return false
	}
	if t := threads.Find(threads.Pointer()); t != nil && t.Muted > 0 {
		return true
	}
	isAccess := e.Kind == report.Overflow || e.Kind == report.UseAfterFree || e.Kind == report.NoAccess
	return isAccess && (muting.ranges.holds(e.Access.Addr, e.Access.Addr+1) || heap.IsBad(e.Bad) && muting.permitted.holds(e.Bad, e.Access.End()))
}

// A rangeSet holds ranges that do not touch one another.
type rangeSet struct {
	list  [1 << 12]addressRange
	count int
}

type addressRange struct{ start, end sys.Addr }

func (s *rangeSet) holds(start, end sys.Addr) (found bool) {
	muting.lock.Lock()
	for _, r := range s.list[:s.count] {
		found = found || r.start <= start && start < r.end && end <= r.end
	}
	muting.lock.Unlock()
	return found
}

// change adds or removes n bytes.
func (s *rangeSet) change(start sys.Addr, n uintptr, add bool) {
	muting.lock.Lock()
	muting.used = true
	end := start.Plus(min(n, uintptr(^start)))
	whole := addressRange{start, end} // with the ranges that it touches
	for i := s.count - 1; i >= 0; i-- {
		if r := s.list[i]; r.start <= end && start <= r.end {
			whole = addressRange{min(whole.start, r.start), max(whole.end, r.end)}
			s.count--
			s.list[i] = s.list[s.count]
		}
	}
	if add {
		s.append(whole)
	} else {
		s.append(addressRange{whole.start, start})
		s.append(addressRange{end, whole.end})
	}
	muting.lock.Unlock()
}

func (s *rangeSet) append(r addressRange) {
	if s.count == len(s.list) {
		self.Notice("client request", "ignored: there are too many ranges without reports")
	} else if r.start < r.end {
		s.list[s.count] = r
		s.count++
	}
}
