// Package cfg recovers functions and their control flow from an ELF image that may be stripped.
//
// Recover takes an image and gives a Program: functions with their decoded instructions, blocks,
// entries and jump tables, the PLT stubs, and the executable bytes that were left alone, each
// with its reason. Dominators and loops are computed on demand. A Program is immutable.
//
// The result is sound in this sense: while control stays in a function it follows the edges of
// its blocks, and it arrives from elsewhere only at an Entry.
package cfg

import (
	"hoist/x86"
	"hoist/x86/image"
	"hoist/x86/unwind"
)

// FuncID indexes Program.Funcs.
type FuncID int32

// BlockID indexes Func.Blocks.
type BlockID int32

// InstID indexes Func.Insts.
type InstID int32

// The ids that stand for nothing.
const (
	NoBlock BlockID = -1
	NoInst  InstID  = -1
)

// Range is a half-open range of addresses.
type Range = image.Range

// Program is all the code of one image.
type Program struct {
	Image   *image.Image
	Funcs   []*Func   // sorted by Entry
	Skipped []Skipped // sorted by address
	Stubs   []Stub    // sorted by address

	index
}

// Skipped is a range of executable bytes that belongs to no Func and must run as it is.
type Skipped struct {
	Range
	Name   string // empty if no symbol names it
	Reason Reason
}

// Reason says, for a user, why bytes were skipped.
type Reason string

// The reasons for skipping.
const (
	Undecodable     Reason = "holds an instruction that cannot be decoded"
	GoCode          Reason = "Go code, whose runtime reads its own program counters"
	V8Builtins      Reason = "built-in code of V8, whose runtime reads its own program counters"
	ManagedCode     Reason = "compiled for Mono or Dart, whose runtime reads its own program counters"
	OCamlCode       Reason = "OCaml code, whose runtime reads its own program counters"
	SignalFrame     Reason = "signal trampoline"
	Restartable     Reason = "holds a restartable sequence (rseq)"
	TextRelocation  Reason = "modified by a text relocation"
	BadUnwind       Reason = "its unwind data cannot be rewritten"
	ReadsOwnAddress Reason = "reads its own address from the stack"
	NotCode         Reason = "data, or code that nothing is known to reach"
)

// Stub is a PLT stub: a jump through a GOT slot.
type Stub struct {
	Addr x86.Addr
	Slot x86.Addr
	Name string // of the slot's symbol; empty for an IRELATIVE slot whose resolver has no name
}

// Func is one function.
type Func struct {
	ID    FuncID
	Entry x86.Addr // the address of block 0 and of instruction 0
	Name  string   // as in the symbol table; empty if there is none

	Parts []Part // Parts[0] starts at Entry
	// Insts holds the instructions part by part, in address order within a block, and block after
	// block. Padding and data are left out, so neighbours need not be adjacent in memory. Where a
	// jump skips a prefix, two blocks overlap in memory.
	Insts   []x86.Inst
	Blocks  []Block     // part by part, by address; each is reachable from an Entry
	Entries []Entry     // by block; Entries[0] is at Func.Entry
	Tables  []JumpTable // by Jump

	// NoReturn is set if a call to the function is certain not to return.
	NoReturn bool
}

// Part is a contiguous piece of a function.
type Part struct {
	Range
	FDE                  *unwind.FDE // nil if there is none
	Cold                 bool        // split off by the compiler
	FirstBlock, EndBlock BlockID
}

// Block is a run of instructions that is entered only at its first. A call ends a block only if
// it has a landing pad, never returns or returns twice.
type Block struct {
	First, End InstID
	// Succs and Preds hold each edge within the function once. The edge to a landing pad is in
	// neither: a pad is an Entry. Nor are there edges for an IndirectLocal exit.
	Succs, Preds []BlockID
	// Next is the address after the last instruction, unless that is an unconditional jump or a
	// return; then it is zero. It is set even after a trap or a call that never returns.
	// Where control falls out of the function through padding, it is the address after that.
	Next x86.Addr
	// Fall is the successor at Next. It is NoBlock if control never falls through, or falls out
	// of the function.
	Fall BlockID
	// Taken is the successor that the final direct jump or branch names, or NoBlock if there is
	// none or it leaves the function.
	Taken BlockID
	// Pad is the landing pad of the final call, or NoBlock.
	Pad  BlockID
	Exit Exit
}

// Last returns the block's last instruction.
func (b *Block) Last() InstID { return b.End - 1 }

// Exit says how control may leave a block other than for one of its Succs.
type Exit uint8

// The ways out of a block.
const (
	NoExit        Exit = iota // only to Succs
	Return                    // by a return instruction
	Stop                      // not at all: a trap, or a call that never returns
	TailCall                  // by a direct jump or branch, or by falling through, to code outside the function
	TableJump                 // by a JumpTable's jump: to Succs, or out of the function by a NoBlock target or an index past the table
	IndirectTail              // by an indirect jump to another function
	IndirectLocal             // by an indirect jump that may reach the function's Label entries, or another function
)

// Entry is a place where control may arrive other than by the function's own edges.
type Entry struct {
	Addr  x86.Addr
	Block BlockID
	Kind  EntryKind
	// Patchable is set if control may arrive here through a pointer to the original code and
	// the evidence that these bytes are code is strong. PatchRoom says how many may be overwritten.
	Patchable bool
}

// EntryKind is a set of reasons for an Entry.
type EntryKind uint16

// The reasons for an Entry.
const (
	Unwound    EntryKind = 1 << iota // an unwind entry starts here
	Named                            // a function symbol
	Called                           // the target of a direct call
	Loader                           // the ELF entry point, or an initialiser or finaliser
	Pointed                          // a function start whose address is in a relocation, an operand or data
	CrossJump                        // another function, or skipped code, jumps or falls to here
	LandingPad                       // the unwinder resumes here
	Label                            // an address-taken label, or a likely target of an unproved table
	Resume                           // after a call that returns twice, such as setjmp

	// FuncStart is the reasons that imply a call, with the return address on top of the stack.
	FuncStart = Unwound | Named | Called | Loader | Pointed
)

// JumpTable is an indirect jump whose target is proved to come from a constant table.
// Several jumps may share one table. Several loads may also lead to one jump: each then has its
// own JumpTable, with the same Addr and Targets.
type JumpTable struct {
	Jump InstID
	// Load reads the entry, and may add it to Base or be Jump itself. The value flows only to the jump.
	Load InstID
	Addr x86.Addr
	Kind TableKind
	Base x86.Addr // what a relative entry is added to
	// Targets holds a block for each entry. It is NoBlock for an entry that leads out of the
	// function; Program.TableTarget gives its address.
	Targets []BlockID
	// Bounded is set if the index is proved to lie within Targets. Otherwise Targets is all the
	// consecutive plausible entries.
	Bounded bool
	// Index is the register that holds the index, times Stride, just before Load.
	Index x86.Reg
	// Stride is how much Index grows from one entry to the next: 1 unless it is already scaled.
	Stride uint8
}

// TableKind is the form of a jump table's entries.
type TableKind uint8

// The forms of entry.
const (
	Relative32 TableKind = iota // a signed 32-bit offset from Base
	Relative64                  // a 64-bit one, as in GCC's large code model
	Absolute64                  // an address, relocated if the image is position-independent
)

// EntrySize returns the size of one entry in bytes.
func (k TableKind) EntrySize() int {
	if k == Relative32 {
		return 4
	}
	return 8
}

// Callee is the destination of a call or a tail jump. It is unknown if all its fields are zero.
type Callee struct {
	// Func is the local function that holds the destination, or nil. It is also set for a
	// symbol that is reached through the PLT or GOT and defined here.
	Func *Func
	// Addr is the destination, if that is in this image. It differs from Func.Entry for a jump
	// or call into the body of a function.
	Addr x86.Addr
	// Name is the name of the imported symbol or of the local function, if it has one.
	Name string
	// Slot is the GOT slot through which control passes, or zero if it goes directly.
	Slot x86.Addr
	// Interposable is set if another module may supply the definition instead of Func.
	Interposable bool
}

// SyscallNumber returns the number of a system call, if its block sets it.
func (f *Func) SyscallNumber(id InstID) (number uintptr, known bool) {
	holder, first := x86.RAX, f.Blocks[f.BlockOf(id)].First
	for id--; id >= first; id-- {
		switch in := &f.Insts[id]; {
		case in.Flow != x86.Next:
			return 0, false
		case !in.Writes.Has(holder):
		case in.Op != x86.MOV || in.Args[0].Size < 4 || in.Args[1].Kind == x86.KindMem:
			return 0, false
		case in.Args[1].Kind == x86.KindImm:
			return uintptr(in.Imm), true
		default:
			holder = in.Args[1].Reg
		}
	}
	return 0, false
}
