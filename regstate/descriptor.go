package regstate

// Space is a kind of memory.
type Space uint8

// The address spaces.
const (
	Unknown      Space = iota
	Stack              // the function's own frame, or somewhere on the stack
	StackArg           // above the return address
	Global             // writable data of a loaded image
	ConstantPool       // read-only data of the image
	GOTEntry
	JumpTable
	ThreadLocal // relative to fs or gs
	Heap        // derived from the result of a known allocation
)

var spaceNames = [...]string{"unknown", "stack", "stack-arg", "global", "constant", "got", "jump-table", "thread-local", "heap"}

func (s Space) String() string { return spaceNames[s] }

// MayBeHeap reports whether an address in s may lie in a redzone or a freed block.
func (s Space) MayBeHeap() bool { return s == Unknown || s == Heap }

// Descriptor says where an access or a pointer leads.
type Descriptor struct {
	// Offset is valid if Exact is set. It is relative to rsp at the function's entry for Stack
	// and StackArg, to the thread pointer for ThreadLocal, and to the start of the block for
	// Heap. For the spaces of the image it is the link-time address.
	Offset int64
	Size   int32 // in bytes; zero if it is not constant
	Site   Site  // for Heap, the call that allocated the block
	Align  Alignment
	Space  Space
	Exact  bool
}
