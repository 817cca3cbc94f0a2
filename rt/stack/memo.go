package stack

import (
	"unsafe"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/mem"
)

// A Memo is one thread's cache of stack walks. A walk is a chain of dependent loads. The memo
// records which words the walk read, so that it can compare them with independent loads.
type Memo struct {
	table sys.Addr // a hash table with linear probing, never more than half full
	mask  uintptr  // of an entry's offset in the table; 0 while the memo is bypassed
	// Since the table was last empty.
	hits, misses uintptr

	size   uintptr
	latest ID // the last that needed a walk
	next   *Memo
}

// memos lists those that have a table. The package's lock guards it.
var memos *Memo

// A memoEntry is one stack at one stack pointer, in one cache line.
type memoEntry struct {
	key uint64
	id  ID
	// The low half of rbp and all ones, if the walk used that. Otherwise both are 0.
	bp, bpMask uint32

	// The low half of each word that the walk read, and its offset in words from the stack pointer.
	// The key covers the two innermost frames. A shorter stack repeats a word.
	values [Depth - 2]uint32
	slots  [Depth - 2]uint16
	extra  uint16 // how many more there are, at the same place in the table's second half
}

// Frames that are found through rbp need extra words.
type extraWords struct {
	values [10]uint32
	slots  [10]uint16
}

func wordAt(sp sys.Addr, slot uint16) uint32 { return *sys.At[uint32](sp.Plus(8 * uintptr(slot))) }

const (
	memoEntrySize               = unsafe.Sizeof(memoEntry{})
	smallestTable, largestTable = 64 * memoEntrySize, 16384 * memoEntrySize

	goldenRatio, silverRatio = 0x9e3779b97f4a7c15, 0x6a09e667f3bcc909
)

// find returns the entry that has a key, or else the empty place where it belongs.
//
//hoist:inline
func (m *Memo) find(key uint64) *memoEntry {
	for offset := uintptr(key >> 32); ; offset += memoEntrySize {
		s := sys.At[memoEntry](m.table.Plus(offset & m.mask))
		if s.key == key {
			return s
		}
		if sys.Rarely(); s.key == 0 {
			return s
		}
	}
}

func (m *Memo) extraOf(s *memoEntry) *extraWords {
	return sys.At[extraWords](sys.AddrOf(s).Plus(m.size))
}

// Recall returns the id of the stack of f, the frame of an allocator's function. If the memo does not
// know it, it returns 0 and the key under which it would. It calls nothing.
//
// Stacks with the same innermost frames and stack pointer form a tree: the first word that differs
// from an entry gives the key of the next entry to try. Words are compared in order, because only
// the earlier matches prove that the next word is inside the stack.
//
//hoist:inline
func (m *Memo) Recall(f Frame) (id ID, key uint64) {
	key = uint64(*sys.At[sys.Addr](f.SP))*goldenRatio + uint64(f.SP+f.PC<<24)*silverRatio
	for s := m.find(key); s.key != 0; s = m.find(key) {
		found := uint32(f.BP) & s.bpMask
		if found != s.bp {
		} else if found = wordAt(f.SP, s.slots[0]); found != s.values[0] {
		} else if found = wordAt(f.SP, s.slots[1]); found != s.values[1] {
		} else if found = wordAt(f.SP, s.slots[2]); found != s.values[2] {
		} else if found = wordAt(f.SP, s.slots[3]); found != s.values[3] {
		} else if found = wordAt(f.SP, s.slots[4]); found != s.values[4] {
		} else if found = wordAt(f.SP, s.slots[5]); found != s.values[5] {
		} else if found = wordAt(f.SP, s.slots[6]); found != s.values[6] {
		} else {
			for i := uintptr(0); ; i++ {
				if i == uintptr(s.extra) {
					m.hits++
					return s.id, key
				}
				sys.Rarely()
				if found = wordAt(f.SP, m.extraOf(s).slots[i]); found != m.extraOf(s).values[i] {
					break
				}
			}
		}
		sys.Rarely()
		key = (key + uint64(found)) * goldenRatio
	}
	sys.Rarely()
	return depot.placeholder, key
}

// Save is Recall for any stack. It returns 0 only when memory has run out.
//
//hoist:inline
func (m *Memo) Save(f Frame) ID {
	id, key := m.Recall(f)
	if id != 0 {
		return id
	}
	if m.mask == 0 {
		m.latest = intern(f, fingerprintOf(f), m.latest)
		if m.misses++; m.misses == bypassLength {
			m.restart()
		}
		return m.latest
	}
	s := m.find(key)
	fp, whole := s.observe(f, m.extraOf(s))
	if m.latest = intern(f, fp, m.latest); whole && m.latest != 0 {
		s.id, s.key = m.latest, key
		if m.misses++; 2*m.misses*memoEntrySize >= m.size {
			m.restart()
		}
	}
	return m.latest
}

// observe walks the stack of f. It reports whether the entry has room for all that the walk read.
//
//hoist:inline
func (s *memoEntry) observe(from Frame, extra *extraWords) (fp fingerprint, whole bool) {
	f := walker{Frame: from}
	top, count := f.SP, 0
	fp, whole, s.bp, s.bpMask = fp.with(f.PC), true, 0, 0
	note := func(at sys.Addr) {
		switch slot := uint16((at - top) / 8); {
		case top.Plus(8*uintptr(slot)) != at || count == len(s.slots)+len(extra.slots):
			whole = false
			return
		case count < len(s.slots):
			s.slots[count], s.values[count] = slot, wordAt(top, slot)
		default:
			extra.slots[count-len(s.slots)], extra.values[count-len(s.slots)] = slot, wordAt(top, slot)
		}
		count++
	}
	var bpAt sys.Addr // where f.BP was read, unless it is the register's
	for range Depth + depot.deeper - 1 {
		rule := ruleAfterCall(f.PC)
		if rule.Base() > abi.FromSP {
			if whole = whole && rule.Base() == abi.FromBP; bpAt != 0 {
				note(bpAt)
			} else {
				s.bp, s.bpMask = uint32(f.BP), ^uint32(0)
			}
		}
		if f = f.step(rule); f.PC == 0 {
			break
		}
		if rule.SavedBP() != 0 {
			bpAt = f.SP - sys.Addr(rule.SavedBP())
		}
		if f.SP-8 != top {
			note(f.SP - 8)
		}
		fp = fp.with(f.PC)
	}
	for count < len(s.slots) {
		note(top)
	}
	s.extra = uint16(count - len(s.slots))
	return fp, whole
}

// Prepare must succeed before a memo is used. It fails if memory has run out.
func (m *Memo) Prepare() bool {
	if m.table == 0 {
		m.restart()
	}
	return m.table != 0
}

// bypassLength is how many stacks are walked before a bypassed memo is tried again.
const bypassLength = 32 * largestTable / memoEntrySize

// restart empties the table, and enlarges it if it can: most threads meet few stacks, and a compiler
// very many. Where even the largest table mostly misses, as in a recursion that has been unrolled,
// the memo is bypassed for a while.
//
//go:noinline
func (m *Memo) restart() {
	size, table := max(4*m.size, smallestTable), sys.Addr(0)
	if size <= largestTable {
		table = mem.Reserve(2 * size)
	}
	bypass := table == 0 && m.mask != 0 && m.hits < m.misses
	lock.Lock()
	if table == 0 {
		m.forget()
	} else {
		if m.table == 0 {
			m.next, memos = memos, m
		}
		m.table, m.size = table, size
	}
	lock.Unlock()
	if m.mask, m.hits, m.misses = m.size-memoEntrySize, 0, 0; bypass {
		m.mask = 0
	}
}

// forget needs the lock. The memo's thread may be using it, so only keys change.
func (m *Memo) forget() {
	for offset := uintptr(0); offset < m.size; offset += memoEntrySize {
		sys.At[memoEntry](m.table.Plus(offset)).key = 0
	}
}
