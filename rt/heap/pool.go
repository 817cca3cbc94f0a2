package heap

import (
	"math/bits"
	"unsafe"

	"hoist/internal/sys"
)

// A pool holds the slabs of one class that have both blocks and chunks that are ready for new ones.
//
// A chunk that has left the quarantine has left the caches too. Reused in the order of their freeing,
// which soon is random, each would cost a miss for itself and one for its record, and would scatter
// the program's data. So they are taken slab by slab in order of address, and only once there are
// enough to find runs. Everything in this file needs the lock.
type pool struct {
	current        slabID  // the one that chunks are being taken from
	oldest, newest slabID  // a queue of the others that have enough ready chunks
	ready, slabs   uintptr // how many ready chunks it has, in how many slabs
}

// A slabState is the rest of what is known of a slab.
type slabState struct {
	next, previous uint32 // in its pool's queue
	ready, chunks  uint16
	queueAt        uint16 // how many must be ready for it to be queued
	class          classID
	arena          arenaID
	isReady        [slabChunks / 64]uint64
}

func (s slabID) state() *slabState {
	return sys.At[slabState](slabStates.Plus(uintptr(s) * unsafe.Sizeof(slabState{})))
}

func (p *pool) enqueue(s slabID) {
	if s.state().next, s.state().previous = 0, uint32(p.newest); p.newest == 0 {
		p.oldest = s
	} else {
		p.newest.state().next = uint32(s)
	}
	p.newest = s
}

func (p *pool) remove(s slabID) {
	next, previous := slabID(s.state().next), slabID(s.state().previous)
	if previous == 0 {
		p.oldest = next
	} else {
		previous.state().next = uint32(next)
	}
	if next == 0 {
		p.newest = previous
	} else {
		next.state().previous = uint32(previous)
	}
}

// makeReady offers a poisoned chunk for allocation.
//
//hoist:inline
func makeReady(c chunkID) {
	s := c.slab()
	state := s.state()
	state.isReady[c%slabChunks/64] |= 1 << (c % 64)
	state.ready++
	p := &state.arena.arena().pools[state.class]
	if p.ready++; state.ready == state.queueAt || state.ready == state.chunks {
		sys.Rarely()
		p.promote(s)
	}
}

// promote queues a slab that now has enough ready chunks, or gives up one that has become empty.
//
//go:noinline
func (p *pool) promote(s slabID) {
	switch state := s.state(); {
	case state.ready < state.chunks:
		if s != p.current {
			p.enqueue(s)
		}
		return
	case s == p.current:
		p.current = 0
	default:
		p.remove(s)
	}
	p.ready, p.slabs = p.ready-uintptr(s.state().chunks), p.slabs-1
	s.state().arena.arena().addEmptySlab(s)
}

// adopt divides an empty slab into chunks of a class.
func (p *pool) adopt(s slabID, owner arenaID, class classID) {
	state, size := s.state(), uintptr(chunkSizes[class])
	if state.class != class {
		clear(sys.Slice[record](sys.AddrOf(s.first().record()), uintptr(state.chunks)))
		*s.layout() = layout{uint32(1<<32/size + 1), uint32(size)}
		chunks := uint16(slabSize / size)
		*state = slabState{ready: chunks, chunks: chunks, queueAt: max(chunks/8, 1), class: class}
		for i := uint16(0); i < chunks; i += 64 {
			state.isReady[i/64] = ^uint64(0) >> (64 - min(chunks-i, 64))
		}
	}
	state.arena = owner
	p.current, p.ready, p.slabs = s, p.ready+uintptr(state.chunks), p.slabs+1
}

// advance finds the next slab to take chunks from.
func (p *pool) advance(owner arenaID, class classID) bool {
	const plenty = 1 << 20
	if p.oldest == 0 || p.ready*uintptr(chunkSizes[class]) < min(p.slabs*slabSize/8, plenty) {
		if s := owner.arena().takeEmptySlab(); s != 0 {
			p.adopt(s, owner, class)
			return true
		}
	}
	if p.current = p.oldest; p.current != 0 {
		p.remove(p.current)
	}
	return p.current != 0
}

// take fills a list with ready chunks, and returns how many it has found before memory ran out.
func (owner arenaID) take(class classID, list []chunkID) (n int) {
	p := &owner.arena().pools[class]
	for n < len(list) && (p.current != 0 || p.advance(owner, class)) {
		state, before := p.current.state(), n
		for i := 0; n < len(list) && n-before < int(state.ready); i++ {
			rest, base := state.isReady[i], p.current.first()+chunkID(64*i)
			for ; rest != 0 && n < len(list); n, rest = n+1, rest&(rest-1) {
				list[n] = base + chunkID(bits.TrailingZeros64(rest))
			}
			state.isReady[i] = rest
		}
		p.ready -= uintptr(n - before)
		if state.ready -= uint16(n - before); state.ready == 0 {
			p.current = 0
		}
	}
	return n
}
