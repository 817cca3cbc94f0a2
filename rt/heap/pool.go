package heap

import (
	"math/bits"

	"hoist/internal/sys"
	"hoist/rt/mem"
)

// A pool holds the chunks of one class that have left the quarantine, as a bit for each chunk.
//
// By then they have left the caches too. Reused in the order of their freeing, which soon is random,
// each would cost a miss for itself and one for its record, and would scatter the program's data. So
// a cursor sweeps the class in order of address, and new chunks are made until the sweep has enough
// ahead of it to find long runs. The central lock guards every pool.
type pool struct {
	ready, waiting uintptr // chunks here, and in the quarantine
	cursor         uintptr // a word of the bitmap
	chunks, bitmap mem.Area
}

const bitmapSpan = 1 << recordBits / recordSize / 8

func bitmapOf(class classID) sys.Addr { return mem.ReadyBase.Plus(uintptr(class) * bitmapSpan) }

func readyWord(class classID, word uintptr) *uint64 {
	return sys.At[uint64](bitmapOf(class).Plus(8 * word))
}

func (p *pool) add(class classID, chunks []chunkID) {
	for _, chunk := range chunks {
		*readyWord(class, uintptr(chunk/64)) |= 1 << (chunk % 64)
	}
	p.ready += uintptr(len(chunks))
}

// isRipe reports whether a sweep is worth it. The last term bounds the search for each chunk.
func (p *pool) isRipe(class classID, b *batch) bool {
	return p.ready >= max(uintptr(b.capacity), p.waiting/8, geometries[class].chunks/256)
}

// sweep fills a batch with the next ready chunks.
func (p *pool) sweep(class classID, b *batch) {
	count := min(uintptr(b.capacity), p.ready)
	p.ready -= count
	b.count = uint16(count)
	for n := uintptr(0); n < count; {
		word := readyWord(class, p.cursor)
		rest := *word
		for ; rest != 0 && n < count; n, rest = n+1, rest&(rest-1) {
			b.chunks[n] = chunkID(64*p.cursor) + chunkID(bits.TrailingZeros64(rest))
		}
		if *word = rest; rest == 0 {
			if p.cursor++; 64*p.cursor >= geometries[class].chunks {
				p.cursor = 0
			}
		}
	}
}

// carve fills a batch with chunks that have never been used, if memory allows. The caller poisons them.
func (p *pool) carve(class classID, b *batch) bool {
	// A class starts with a page or so, because short programs use many classes a little.
	g := &geometries[class]
	count := min(uintptr(b.capacity), max(g.chunks, sys.PageSize/class.chunkSize(), 1))
	first := class.nextChunks(count)
	end := uintptr(first) + count
	// The extra page is a redzone for the newest chunk, and lets the string functions read ahead.
	if first == 0 || !p.chunks.Grow(class.region(), end*g.size+sys.PageSize) || !p.bitmap.Grow(bitmapOf(class), end/8+8) {
		return false
	}
	if g.chunks == 0 {
		before := min(uintptr(first)*g.size, sys.PageSize)
		poison(class.start(first)-sys.Addr(before), before)
	}
	poison(class.start(chunkID(end)), sys.PageSize)
	g.chunks = end
	b.count = uint16(count)
	for i := range count {
		b.chunks[i] = first + chunkID(i)
	}
	return true
}
