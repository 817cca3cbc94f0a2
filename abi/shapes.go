package abi

// A Shape describes a function of an allocator that keeps running beside ours, as tcmalloc and
// mimalloc do: they have entry points that only they can serve. It says which argument plays
// which Role, and what the function does with them.
type Shape uint32

// A Role is the meaning of an argument.
type Role uint8

// The roles.
const (
	BlockRole Role = iota
	SizeRole
	CountRole
	AlignmentRole
	FlagsRole // jemalloc's

	roleBits = 3
)

// What a function does. With none of the first four it allocates, or resizes the block that it is given.
const (
	Frees      Shape = 1 << (16 + iota)
	Measures         // returns the block's usable size
	Rounds           // returns the size that an allocation would have
	Duplicates       // copies the string in its first argument, up to the size
	Zeroes
	KeepsEmpty // resizing a block to nothing gives an empty one
	Fits       // returns the block if it is as large as the size, and else 0
	Declines   // returns 0 for any block
	InOwnHeap  // a new block must come from the original allocator, which can list or free a heap whole
	Primes     // only the first block must, because that is when the allocator initialises itself
)

// With returns the shape in which an argument, counted from 0, has a role.
func (s Shape) With(role Role, argument int) Shape { return s | Shape(argument+1)<<(roleBits*role) }

// Argument returns the number of the argument that has a role, counted from 1, or 0.
func (s Shape) Argument(role Role) int { return int(s >> (roleBits * role) % (1 << roleBits)) }
