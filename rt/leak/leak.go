// Package leak finds the blocks that a process can no longer reach as it ends. It stops the other
// threads, marks the heap conservatively from the program's memory and registers, and gives the
// blocks in groups by kind and allocation stack.
package leak

import (
	"syscall"
	"unsafe"

	"hoist/internal/options"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/heap"
	"hoist/rt/mem"
	"hoist/rt/pool"
	"hoist/rt/stack"
)

// A Search is the state of one search. It is too large for a stack, and a process makes only one.
type Search struct {
	Heuristics options.Heuristics

	census   census
	area     mem.Area
	used     uintptr
	kinds    []report.LeakKind // by chunk number; Definite until something reaches the block
	released []bool            // the same, if there was memory for it
	work     []uint32          // chunks whose contents are still to be scanned
	indirect []uintptr         // by chunk number: the bytes that are lost only through a leader
	pending  int
	leader   uintptr // the lost block from which marking started
	world    world
	pages    mem.PageMap
	layout   threadLayout
}

// reserve returns zeroed memory that the search does not take for a root, or 0.
func (s *Search) reserve(n uintptr) sys.Addr {
	if !s.area.GrowSparsely(mem.MarkBase, s.used+n+1) {
		return 0
	}
	at := mem.MarkBase.Plus(s.used)
	s.used += sys.RoundUp(n, 8)
	return at
}

// Run classifies every live block. The calling thread is stopped at the system call that ends the
// process, with the given callee-saved registers. The others stay stopped until Release.
// release, unless it is nil, frees the blocks that are not to be counted, in a copy of the process.
// It returns false if memory has run out, /proc cannot be read, or the allocator was interrupted.
func (s *Search) Run(exit stack.Frame, registers []uintptr, files *mem.FileBuffer, release func() bool) bool {
	s.forgetLast()
	if heap.Lock().Stuck() || stack.Lock().Stuck() || mem.ArenaLock().Stuck() || pool.Lock().Stuck() {
		return false
	}
	s.stopWorld()
	// The locks are for threads that could not be stopped.
	pool.Lock().Lock()
	heap.Lock().Lock()
	done := s.classify(exit, registers, files)
	if done && release != nil {
		s.omitReleased(release)
	}
	heap.Lock().Unlock()
	pool.Lock().Unlock()
	return done
}

// forgetLast clears what an earlier search has left.
func (s *Search) forgetLast() {
	sys.Call(syscall.SYS_MADVISE, uintptr(mem.MarkBase), s.used, syscall.MADV_DONTNEED)
	s.used, s.world.threads, s.world.helper = 0, nil, 0
}

func (s *Search) classify(exit stack.Frame, registers []uintptr, files *mem.FileBuffer) bool {
	// A block is scanned again when it turns from Possible to Reachable, so it may wait twice.
	count := s.census.Take()
	omitted := s.reserve(count)
	kinds, work, indirect := s.reserve(count), s.reserve(2*4*count), s.reserve(8*count)
	if omitted == 0 || kinds == 0 || work == 0 || indirect == 0 || count>>32 != 0 {
		return false
	}
	s.kinds, s.work = sys.Slice[report.LeakKind](kinds, count), sys.Slice[uint32](work, 2*count)
	s.indirect = sys.Slice[uintptr](indirect, count)
	s.census.omitHosts(sys.Slice[bool](omitted, count))
	s.scanWords(registers, report.Reachable)
	if !s.scanRoots(exit, files) {
		return false
	}
	s.drain()
	for number := s.census.Next(0); number < count; number = s.census.Next(number + 1) {
		if s.kinds[number] == report.Definite {
			s.follow(number)
		}
	}
	return true
}

// follow marks the lost blocks that a lost block points to, directly or not.
func (s *Search) follow(number uintptr) {
	s.leader = number
	s.push(number)
	s.drain()
}

func (s *Search) push(number uintptr) {
	s.work[s.pending] = uint32(number)
	s.pending++
}

func (s *Search) drain() {
	for s.pending > 0 {
		s.pending--
		number := uintptr(s.work[s.pending])
		block, _ := s.census.Live(number)
		if inHeap := s.census.isInHeap(number); block.Size >= sys.PageSize || !inHeap {
			s.scanPages(block.Start, block.End(), s.kinds[number], inHeap)
		} else {
			s.scanWords(words(block.Start, block.End()), s.kinds[number])
		}
	}
}

func words(start, end sys.Addr) []uintptr {
	start = (start + 7) &^ 7 // a pool's block may start anywhere
	return sys.Slice[uintptr](start, uintptr(max(end, start)-start)/8)
}

// scanWords marks what the words point to, given the kind of the memory that holds them.
func (s *Search) scanWords(words []uintptr, from report.LeakKind) {
	for i, word := range words {
		if !s.census.mayHold(sys.Addr(word)) || pool.Hides(sys.AddrOf(&words[i])) {
			continue
		}
		if number, offset, found := s.census.Holder(sys.Addr(word)); found {
			if kind := s.reached(number, offset, from); kind != s.kinds[number] {
				if s.kinds[number] = kind; kind == report.Indirect {
					block, _ := s.census.Live(number)
					s.indirect[s.leader] += block.Size + s.indirect[number]
				}
				s.push(number)
			}
		}
	}
}

// reached returns the kind of a block once a pointer to the given offset in it has been seen.
func (s *Search) reached(number, offset uintptr, from report.LeakKind) report.LeakKind {
	old := s.kinds[number]
	switch from {
	case report.Reachable, report.Possible:
		if old == report.Reachable || from == report.Reachable && (offset == 0 || s.standsForBlock(number, offset)) {
			return report.Reachable
		}
		return report.Possible
	case report.Suppressed:
		if old == report.Indirect {
			return report.Suppressed
		}
	default:
		if old == report.Definite && number != s.leader {
			return report.Indirect
		}
	}
	return old
}

// standsForBlock recognises, as Valgrind does, pointers into a block that programs keep in place of
// its start: past an array's count, a length or the three words of an old std::string, and to a
// second base class, where another pointer to a virtual table lies.
func (s *Search) standsForBlock(number, offset uintptr) bool {
	block, _ := s.census.Live(number)
	rest := block.Size - offset
	if (offset|uintptr(block.Start))%8 != 0 || (block.Size >= sys.PageSize || !s.census.isInHeap(number)) && !(sys.Readable(block.Start) && sys.Readable(block.Start.Plus(offset))) {
		return false
	}
	word, uses := words(block.Start, block.End()), s.Heuristics
	return offset == 8 && word[0] != 0 && (uses&options.NewArray != 0 && rest%word[0] == 0 || uses&options.Length64 != 0 && rest == word[0]) ||
		uses&options.StdString != 0 && offset == 24 && word[0] <= word[1] && word[1]+1 == rest ||
		uses&options.MultipleInheritance != 0 && rest >= 8 && stack.ModuleAt(sys.Addr(word[offset/8])) != nil && stack.ModuleAt(sys.Addr(word[0])) != nil
}

// A Group is the blocks of one kind that one stack allocated.
type Group struct {
	report.Total
	Stack stack.ID
	Kind  report.LeakKind
	// Indirect counts the bytes that are lost only through these blocks.
	Indirect   uintptr
	Suppressed bool // for the caller to set
	// Before is for the caller too: the figures of the previous search, in a list of changes.
	Before report.Before
	key    uint64
}

// Groups returns the groups, by kind and then largest first, or false if memory has run out.
func (s *Search) Groups() ([]Group, bool) {
	stacks := uintptr(1)
	for number := s.census.Next(0); number < uintptr(len(s.kinds)); number = s.census.Next(number + 1) {
		block, _ := s.census.Live(number)
		stacks = max(stacks, uintptr(block.Allocation.Stack)+1)
	}
	at := s.reserve(stacks * uintptr(report.LeakKindCount) * unsafe.Sizeof(Group{}))
	if at == 0 {
		return nil, false
	}
	groups := sys.Slice[Group](at, stacks*uintptr(report.LeakKindCount))
	for number := s.census.Next(0); number < uintptr(len(s.kinds)); number = s.census.Next(number + 1) {
		if block, _ := s.census.Live(number); !s.isReleased(number) {
			kind := s.kinds[number]
			g := &groups[uintptr(kind)*stacks+uintptr(block.Allocation.Stack)]
			g.Stack, g.Kind = stack.ID(block.Allocation.Stack), kind
			if g.Add(report.Total{Bytes: block.Size, Blocks: 1}); kind == report.Definite {
				g.Indirect += s.indirect[number]
			}
		}
	}
	n := 0
	for i := range groups {
		if groups[i].Blocks != 0 {
			groups[n] = groups[i]
			n++
		}
	}
	sortGroups(groups[:n], isListedFirst)
	return groups[:n], true
}

// sortGroups is Shell's sort. The library's needs what the runtime cannot link.
func sortGroups(groups []Group, precedes func(a, b *Group) bool) {
	for gap := len(groups); gap > 1; {
		gap = max(gap*5/11, 1)
		for i := gap; i < len(groups); i++ {
			for j := i; j >= gap && precedes(&groups[j], &groups[j-gap]); j -= gap {
				groups[j], groups[j-gap] = groups[j-gap], groups[j]
			}
		}
	}
}

func isListedFirst(g, other *Group) bool {
	if g.Kind != other.Kind {
		return g.Kind < other.Kind
	}
	return g.Bytes > other.Bytes || g.Bytes == other.Bytes && g.Stack < other.Stack
}

// Suppress makes the blocks of the marked groups Suppressed, and those that are lost only through them.
// It returns false if memory has run out.
func (s *Search) Suppress(groups []Group) bool {
	stacks := uintptr(0)
	for i := range groups {
		stacks = max(stacks, uintptr(groups[i].Stack)+1)
	}
	at := s.reserve(stacks)
	if at == 0 {
		return false
	}
	chosen := sys.Slice[report.LeakKinds](at, stacks)
	for i := range groups {
		if groups[i].Suppressed {
			chosen[groups[i].Stack] |= 1 << groups[i].Kind
		}
	}
	for number := s.census.Next(0); number < uintptr(len(s.kinds)); number = s.census.Next(number + 1) {
		block, _ := s.census.Live(number)
		if id, kind := uintptr(block.Allocation.Stack), s.kinds[number]; id < stacks && chosen[id].Has(kind) {
			if s.kinds[number] = report.Suppressed; report.Lost.Has(kind) {
				s.follow(number)
			}
		}
	}
	return true
}
