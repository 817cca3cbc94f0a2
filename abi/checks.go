package abi

// A Use describes an instruction's access to the runtime's checks, which take it in CX.
type Use uint32

// The parts of a Use beside its size.
const (
	Writes      Use = 1 << 16
	WideIndexes Use = 1 << 17 // a gather's indexes are 64 bits wide
	scaleShift      = 18
	lanesShift      = 22
)

// NewUse describes a read of size bytes, or of that many for each of some lanes.
// scale is that of a gather's index.
func NewUse(size, lanes, scale int) Use { return Use(size | scale<<scaleShift | lanes<<lanesShift) }

// Size returns the size of the access, or of one lane.
func (u Use) Size() uintptr { return uintptr(uint16(u)) }

// Lanes returns the number of lanes.
func (u Use) Lanes() uintptr { return uintptr(u >> lanesShift) }

// Scale returns that of a gather's index.
func (u Use) Scale() uintptr { return uintptr(u >> scaleShift & 15) }

// Active returns the bits of mask that stand for lanes.
func (u Use) Active(mask uintptr) uint64 { return uint64(mask) & (1<<u.Lanes() - 1) }

// A Repeat names a string instruction to Repeated, which takes it in DX.
type Repeat uint8

// The string instructions. Compares and Scans repeat while unequal, unless WhileEqual is added.
const (
	Moves Repeat = iota
	Stores
	Loads
	Compares
	Scans
	WhileEqual Repeat = 1 << 3
)

// Pointers says whether the instruction goes through rsi, and whether through rdi.
func (r Repeat) Pointers() (source, target bool) {
	op := r &^ WhileEqual
	return op != Stores && op != Scans, op != Loads
}

// A Contract says which bytes a string function may use. The C library's versions read past the
// end on purpose, so their own accesses cannot be checked; the call is checked instead.
type Contract uint8

// The contracts, with the arguments that they take, and the bits that vary them.
const (
	CopyMemory      Contract = iota // memmove(dst, src, n)
	CopyApart                       // mempcpy(dst, src, n)
	CopyApartOrSame                 // memcpy(dst, src, n), which compilers call to assign a structure to itself
	SetMemory                       // memset(dst, c, n)
	ClearMemory                     // bzero(dst, n)
	CompareMemory                   // memcmp(a, b, n)
	FindByte                        // memchr(s, c, n)
	FindLastByte                    // memrchr(s, c, n)
	Measure                         // strlen(s), strnlen(s, n)
	FindChar                        // strchr(s, c)
	Compare                         // strcmp(a, b), strncmp(a, b, n)
	CompareFolded                   // strcasecmp(a, b), strncasecmp(a, b, n)
	Copy                            // strcpy(dst, src), strncpy(dst, src, n)
	Append                          // strcat(dst, src), strncat(dst, src, n)
	SpanIn                          // strspn(s, set)
	SpanNotIn                       // strcspn(s, set)
	Search                          // strstr(s, needle)
	SearchFolded                    // strcasestr(s, needle)

	Bounded Contract = 1 << 6 // the last argument limits the length
	Wide    Contract = 1 << 7 // the characters are wchar_t
)

// A Counter counts one sort of executed check, in a translation made for counting. Such code adds
// to the word at gs:[8*Counter], with no lock, so threads may lose a few counts.
type Counter uint8

// The counters.
const (
	CountProbes Counter = iota
	CountAlignments
	CountRanges
	CountExact
	CountBounds        // tests in line that an access stays in its variable
	CountLookups       // of variables
	CountInvalidations // guards and checks in place, but not ranges
	Counters
)
