package abi

// Where translated code counts edges for a fuzzer. An instruction can name these addresses with no
// register, and they lie far above the null pointer and above any heap that brk would give.
const (
	CounterBase = 0x7f00_0000
	MaxCounters = 8 << 20 // as many as AFL++'s older handshake can state
)

// The entries for a fuzzer. They preserve every register and flag, except as the Go function says.
const (
	StartFuzzing Entry = "process.StartFuzzing"
	NextInput    Entry = "afl.NextInput"
)

// Fuzzing is what a module brings to a fuzzer. Every field is eight bytes wide.
type Fuzzing struct {
	// If the module has the function that persistent mode calls: its translation, and a loop that calls it.
	Harness, Loop Addr

	// The rest is set in a program only, and describes its libraries too.
	Counters     uint64
	Dictionary   Table // tokens, each after a byte with its length
	IsPersistent uint64
	NewHandshake uint64
	// The names of the variables that hold the ids of the fuzzer's shared memory. AFL++ knows an
	// instrumented program by them, so they must not be in the runtime, which every program carries.
	MapVariable, InputVariable Table
}

// ReplayVariable names a file that a program in persistent mode is to pass to its function, outside a fuzzer.
const ReplayVariable = "HOIST_AFL_INPUT"
