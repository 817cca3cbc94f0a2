package memssa

// A pool is the memory of one form. Allocating in bulk, and again for the next function, keeps the
// garbage collector out of a pass over a whole program.
type pool struct {
	nodes    arena[Access]
	pointers arena[*Access]
}

// emptied returns a pool that hands out the same memory again.
func (p pool) emptied() pool {
	return pool{arena[Access]{chunk: p.nodes.chunk}, arena[*Access]{chunk: p.pointers.chunk}}
}

// An arena cuts slices from a chunk, which it replaces with a larger one when it is full.
type arena[T any] struct {
	chunk []T
	taken int
}

// take returns n zero elements.
func (a *arena[T]) take(n int) []T {
	const smallest = 64
	if a.taken+n > len(a.chunk) {
		a.chunk, a.taken = make([]T, max(n, smallest, len(a.chunk)*3/2)), 0
	}
	a.taken += n
	piece := a.chunk[a.taken-n : a.taken : a.taken]
	clear(piece)
	return piece
}
