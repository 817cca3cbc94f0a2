package heap

import (
	"hoist/internal/sys"
	"hoist/report"
)

// A Census numbers every chunk of a heap that has stopped changing.
type Census struct{ first [classCount + 1]uintptr }

// Take numbers the chunks that exist now and returns how many there are.
func (c *Census) Take() uintptr {
	for class := range classCount {
		c.first[class+1] = c.first[class] + geometries[class].chunks
	}
	return c.first[classCount]
}

// Live returns the block in a chunk, if that is live.
func (c *Census) Live(number uintptr) (Block, bool) {
	class := classID(0)
	for step := classID(64); step > 0; step /= 2 {
		if class+step < classCount && c.first[class+step] <= number {
			class += step
		}
	}
	block, used := class.block(number - c.first[class])
	return block, used && !block.Freed
}

// Holder returns the chunk number of the live block that a points to or into, and how far into it.
func (c *Census) Holder(a sys.Addr) (number, offset uintptr, found bool) {
	class := classAt(a)
	if class >= classCount {
		return 0, 0, false
	}
	chunk, offset := geometries[class].locate(a)
	if number = c.first[class] + chunk; number >= c.first[class+1] {
		return 0, 0, false
	}
	r := class.record(chunkID(chunk))
	if r.live() && offset == r.size() && isEmptyArray(a, offset, r.family()) {
		offset = 0
	}
	return number, offset, r.live() && (offset < r.size() || offset == 0)
}

// isEmptyArray recognises the block of `new T[0]`, which ends at a. All it has is a cookie that ends
// in the count, and the program holds it by its end.
func isEmptyArray(end sys.Addr, size uintptr, family report.Family) bool {
	const word = 8
	isCookie := size == word || family == report.NewArray && size > word && size&(size-1) == 0
	return isCookie && sys.Readable(end-word) && *sys.At[uintptr](end - word) == 0
}
