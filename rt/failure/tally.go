package failure

import (
	"sync/atomic"
	"unsafe"

	"hoist/internal/options"
	"hoist/internal/suppress"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/stack"
)

// Errors with the same context are reported once. As in Valgrind, a context is the kind and the four
// innermost frames in the original program. A site is finer, and quicker to compute: the kind and the
// raw return addresses. An error at a known site takes no lock and no system call.
const contextFrames = 4

// A siteKey is the hash of a site or a context. It is never 0.
type siteKey uint64

type site struct {
	key        atomic.Uint64
	count      atomic.Uint64
	suppressed bool
	counter    *counter
}

// A counter counts the errors of one context, or those that one entry suppresses, for the lists that Valgrind ends with.
type counter struct {
	count atomic.Uint64
	text  string // the report, or the entry's name

	isShown bool
	unique  uintptr

	file int
	line uintptr // of the entry; 0 for a context
}

const siteBits = 15

var tally struct {
	errors, suppressed atomic.Uint64

	// Changes to these need the reporting lock.
	contexts, suppressedContexts uintptr
	sites                        [1 << siteBits]site
	used                         int
	overflow                     [2]site          // stand for the sites that do not fit: reported ones, and suppressed ones
	counters                     [1 << 12]counter // the last stands for all that do not fit
	counted                      int
}

// ErrorCount returns how many errors there have been, but for suppressed ones.
func ErrorCount() uintptr { return uintptr(tally.errors.Load()) }

func forgetErrors() {
	if tally.used > 0 {
		// clear would call Go's runtime, for the pointers.
		clear(sys.Slice[byte](sys.AddrOf(&tally.sites), unsafe.Sizeof(tally.sites)))
		clear(sys.Slice[byte](sys.AddrOf(&tally.counters), uintptr(tally.counted)*unsafe.Sizeof(counter{})))
		tally.used, tally.counted, tally.contexts, tally.suppressedContexts = 0, 0, 0, 0
		tally.errors.Store(0)
		tally.suppressed.Store(0)
	}
}

func (k siteKey) with(word uintptr) siteKey {
	k = (k ^ siteKey(word)) * 0x9e3779b97f4a7c15
	return k ^ k>>29 | 1
}

func keyOfKind(e *Error) siteKey {
	kind := e.Kind
	if asValgrind() && (kind == report.UseAfterFree || kind == report.NoAccess) {
		kind = report.Overflow // there all are an invalid access
	} else if asValgrind() && kind == report.DoubleFree {
		kind = report.BadFree
	}
	key := siteKey(0).with(uintptr(kind)<<8 | uintptr(e.Use)<<16 | uintptr(e.Access.Argument)<<24)
	if e.Access.Write {
		key = key.with(1 << 8)
	}
	return key
}

// ownFrames are thunks, which reports leave out.
const ownFrames = 2

//go:noinline
func keyOfSite(e *Error, atFault bool) siteKey {
	if suppressions.count > 0 {
		return keyForSuppressions(e, atFault)
	}
	var buf [contextFrames + ownFrames]sys.Addr
	return keyOfKind(e).withAll(walk(buf[:], e.Frame, atFault))
}

// keyForSuppressions is a separate function so that its large buffer is on the stack only when needed.
//
//go:noinline
func keyForSuppressions(e *Error, atFault bool) siteKey {
	var buf [options.MaxCallers + ownFrames]sys.Addr
	return keyOfKind(e).with(min(e.Access.Size, 64) << 8).withAll(walk(buf[:matchedFrames()+ownFrames], e.Frame, atFault))
}

func (k siteKey) withAll(trace stack.Trace) siteKey {
	for _, pc := range trace {
		k = k.with(uintptr(pc))
	}
	return k
}

// slotOf returns the site that has a key, or else the empty one where it would go.
func slotOf(key siteKey) *site {
	for i := uint64(key) >> (64 - siteBits); ; i++ {
		s := &tally.sites[i%(1<<siteBits)]
		if held := siteKey(s.key.Load()); held == key || held == 0 {
			return s
		}
	}
}

func findSite(key siteKey) *site {
	if s := slotOf(key); siteKey(s.key.Load()) == key {
		return s
	}
	return nil
}

func addSite(key siteKey, suppressed bool, c *counter) *site {
	s := slotOf(key)
	switch {
	case s.key.Load() != 0:
	case tally.used < len(tally.sites)*3/4:
		tally.used++
		s.suppressed, s.counter = suppressed, c
		s.key.Store(uint64(key))
	case suppressed:
		s = &tally.overflow[1]
		s.suppressed, s.counter = true, c
	default:
		s = &tally.overflow[0]
		s.counter = c
	}
	return s
}

// contextOf records the context of an error whose stack has been walked, and which an entry may
// suppress. Once the table is full, further errors are only counted.
func contextOf(e *Error, entry *counter) (context *site, isNew bool) {
	var buf [contextFrames]stack.Location
	key := keyOfKind(e).with(contextFrames << 8).with(sys.Ptr(entry))
	for _, at := range e.Stack.Visible(buf[:]) {
		key = key.with(uintptr(at.PC()) << 1)
	}
	if context = findSite(key); context != nil {
		return context, false
	}
	if entry != nil {
		tally.suppressedContexts++
		return addSite(key, true, entry), true
	}
	if context = addSite(key, false, newCounter()); context == &tally.overflow[0] && tally.contexts > 0 {
		return context, false
	}
	if !isWarning(e) {
		tally.contexts++
	}
	return context, true
}

func counters() []counter { return tally.counters[:tally.counted] }

func newCounter() *counter {
	tally.counted = min(tally.counted+1, len(tally.counters))
	return &tally.counters[tally.counted-1]
}

func counterOfEntry(file int, label suppress.Label) *counter {
	for i := range counters() {
		if c := &tally.counters[i]; c.file == file && c.line == label.Line {
			return c
		}
	}
	c := newCounter()
	c.file, c.line, c.text, c.isShown = file, label.Line, label.Name, false
	return c
}
