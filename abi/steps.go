package abi

import (
	"unsafe"

	"hoist/internal/sys"
)

// A Slot names a register in a Step. The numbers are those of x86.Reg.
type Slot uint8

// The first slot of each class.
const (
	FirstGeneral Slot = 1
	FirstVector       = FirstGeneral + 16
	FirstMask         = FirstVector + 32
	X87Slot           = FirstMask + 8 // one bit for each place of the stack
	FlagsSlot         = X87Slot + 1   // one bit for each pair of conditions
	Slots             = FlagsSlot + 1
)

// Some general registers.
const (
	RAX = FirstGeneral + iota
	RCX
	RDX
	RBX
	RSP
	RBP
	RSI
	RDI
	R8
	R9
	R10
)

// A SlotSet has a bit for each Slot.
type SlotSet uint64

// Has reports whether a slot is in s.
func (s SlotSet) Has(slot Slot) bool { return s>>(slot&63)&1 != 0 }

// A Place is a sort of Operand.
type Place uint8

// The places.
const (
	Nowhere    Place = iota // as a source, a defined zero
	InRegister              // as a destination, the register's other bytes are kept
	InWhole                 // a register whose other bytes are cleared
	InMemory                // at the Step's address
	InImm                   // the Step's Imm
	OnStack                 // as a source, at rsp; as a destination, just below
)

// An Operand is Size bytes of a Place.
type Operand struct {
	Place        Place
	Slot         Slot
	Offset, Size uint8
}

// IsRegister reports whether Slot is meant.
func (o Operand) IsRegister() bool { return o.Place == InRegister || o.Place == InWhole }

// A Propagation says how an instruction's undefined bits pass from its sources A, B and C to Dst and the flags.
type Propagation uint8

// The propagations on general registers.
const (
	Defines Propagation = iota // all that is written becomes defined
	Extends                    // zero-extends
	SignExtends
	FillsWithSign
	Adds
	Subtracts
	Ands
	AndsNot // with the complement of A
	Ors
	Xors
	Multiplies // C, if there is one, takes the high half
	Mixes      // any undefined bit makes all of Dst, C and the flags undefined
	ShiftsLeft // A by B. These two shift in the bits of C
	ShiftsRight
	ShiftsSigned
	RotatesLeft
	RotatesRight
	Selects // B if Cond holds, or else A
	Sets
	AddsByFlag // the one that Cond tests is the carry, and no other changes
	Exchanges
	ExchangesAndAdds
	ComparesAndExchanges
	FormsAddress
	TestsBit
	ScansUp
	ScansDown
	ClearsLowest  // x & (x-1)
	IsolatesBelow // depends only on the bits up to the lowest that is set
	ClearsHigh    // the bits of A from number B up
	Counts
	Extracts // the bits of A that B chooses
	Deposits
)

// The propagations on vectors, in lanes of Lane bytes.
const (
	Permutes Propagation = Deposits + 1 + iota // by the Step's Map, after each lane is made wholly defined or undefined
	MovesVector
	MixesLanes
	AndsVectors
	AndsNotVectors
	OrsVectors
	XorsVectors
	LooksUp       // each bit in the truth table that Imm holds
	ComparesLanes // by the Predicate in Cond
	TakesLeast    // without sign
	ShiftsLanesLeft
	ShiftsLanesRight
	ShiftsLanesSigned
	GathersSigns // into the bits of Dst
	SpreadsBits  // of A over the lanes
	Shuffles     // the lanes of A and then C, in groups of Imm bytes, by the indexes in B
	Blends       // by the signs of C
	TestsVectors
	Compresses // moves the lanes that Mask chooses to the start
	Expands    // is the inverse
	Gathers    // loads each lane from the Step's address and its index in B, which has lanes of Lane bytes
	Scatters   // stores the lanes of A likewise
)

// The other propagations.
const (
	Floats   Propagation = Scatters + 1 + iota // on the x87 stack: see StackEffect
	Repeats                                    // a string instruction; Imm is a Repeat
	Branches                                   // on Cond. If Second is not Defines, see there
	Requires                                   // A to be defined
	Calls                                      // A, or the Site's Target
	Returned                                   // stands after a call
	Jumps                                      // to A, or to the Site's Target
	Returns
	Enters  // code that is not tracked, which requires the registers in Reads
	Invokes // the kernel
	Binds   // the loader's jump to a function that it has just looked up
)

// StepTraits vary a Step.
type StepTraits uint16

// The traits.
const (
	ReadsMemory StepTraits = 1 << iota // the memory operand is read
	WritesMemory
	FromImage   // its address is the Site's Addr
	FromTCB     // it has the segment fs
	ShortAddr   // its address has 32 bits
	TakesCarry  // adc and sbb
	KeepsCarry  // inc and dec
	SameSources // A and B are one register
	Broadcasts  // one lane of the memory operand fills the vector
	ZeroMasks   // lanes that Mask leaves out are cleared
	HasValues   // the vector and mask registers among A, B, C and Mask have been stored: see Values
	Repeating   // a string instruction has a rep prefix
	SparesLanes // lanes of the memory operand that Mask leaves out need not be readable
	HasIndexes  // the Step's address is the base of a gather or a scatter
	IsDirect    // a call or a jump goes to the Site's Addr
)

// A Step describes one instruction to the tracker. Equal ones are shared by a whole module.
type Step struct {
	// Whatever is in Writes, and the propagation does not name, becomes defined.
	Reads, Writes SlotSet
	Imm           int64
	Disp          int32
	Traits        StepTraits
	Propagation   Propagation
	Cond          uint8 // as the processor numbers them

	Dst, A, B, C Operand
	// Rest gives the bytes of Dst from Width up, for an instruction that works on the first lane only.
	Rest Operand
	// Mask is a mask register, or a vector whose signs are the mask, for lanes of MaskLane bytes.
	Mask Operand

	Base, Index                           Slot
	Scale, MemSize, Lane, MaskLane, Width uint8

	// Second is Subtracts or Ands if the branch is one of two that together decide whether to go to some block, and the
	// other's test is that operation on A and B. If the condition in the high bits of Cond then holds, control gets there whatever this branch does.
	Second Propagation
}

// Map returns the table that follows a Step that Permutes: for each byte of Dst, a byte of A, or of B from FromB on, or else NoSource.
func (s *Step) Map() *[VectorSize]byte { return sys.At[[VectorSize]byte](sys.AddrOf(s) + StepSize) }

// The sizes of a Step and of the widest register, and the entries of a Map.
const (
	StepSize   = 64
	VectorSize = 64
	FromB      = VectorSize
	NoSource   = 2 * VectorSize
)

// A StackEffect is the Imm of a Step that Floats. Places count from the top, before the instruction.
type StackEffect int64

// NewStackEffect describes an instruction that pushes, then gives some places a result that depends on its sources, and then pops.
func NewStackEffect(sources, results uint8, pushes, pops int) StackEffect {
	return StackEffect(sources) | StackEffect(results)<<8 | StackEffect(pushes)<<16 | StackEffect(pops)<<24
}

// Swaps marks the effect of fxch, whose two places are its sources.
const Swaps StackEffect = 1 << 32

// Parts is the inverse of NewStackEffect.
func (e StackEffect) Parts() (sources, results, pushes, pops uint8) {
	return uint8(e), uint8(e >> 8), uint8(e >> 16), uint8(e >> 24)
}

// Values lie just above what the tracker's thunk pops, if the Step HasValues. The program's red zone follows.
type Values struct{ A, B, C, Mask [VectorSize]byte }

// An Offset is an address, as its distance from the field that holds it. Zero stands for none.
type Offset int32

// Addr returns the address.
func (o *Offset) Addr() sys.Addr { return sys.AddrOf(o) + sys.Addr(*o) }

// A Site stands for one instruction of a tracking copy. It ends early, after the last field that its Step needs.
type Site struct {
	Live   SlotSet // what may yet be read
	Passed uint32  // the part of that which only another function may read, if it is an argument or a result
	// Watched holds the registers whose being undefined makes the instruction matter to the tracker. See UndefinedRegisters.
	Watched uint32
	Step    Offset
	Resume  Offset // where to go instead, if all that is live is defined
	Addr    Offset // in the original image
	Target  Offset // where a direct call or jump leads in the fast copy
}

// A Crossing says where a module's tracking copy is entered from another function. The table is sorted by From.
type Crossing struct {
	// From is an entry of the original code, or for the return from a call the address of the call's second byte.
	From Addr
	To   Addr
}

// The values of Cond in a Step that Shuffles.
const (
	SignClears       = 1 + iota // an index whose sign is set gives zero
	SecondBitChooses            // the lowest bit of an index is ignored
)

// LowHalves, as the Cond of a Step that MixesLanes, ignores the upper 8 bytes of each 16.
const LowHalves = 1

// A Predicate is the Cond of a Step that ComparesLanes. The low three bits are as vpcmp has them.
type Predicate uint8

// The predicates, and what varies them.
const (
	Equal Predicate = iota
	Less
	LessOrEqual
	Never
	Negated     Predicate = 4
	Signed      Predicate = 8
	AfterAnding Predicate = 16 // compares the bits that A and B share with zero
)

// CallTarget is how far below rsp the tracker leaves the address that a tracked call is to go to.
const CallTarget = 16

// CrossingFrom returns where the tracking copy is entered in place of an address, or 0.
func (h *Header) CrossingFrom(a Addr) sys.Addr {
	all := tableOf[Crossing](h, h.Crossings)
	if i := h.lastAtMost(h.Crossings, unsafe.Sizeof(Crossing{}), a); i >= 0 && all[i].From == a {
		return h.Loaded(all[i].To)
	}
	return 0
}

// Copies reports whether a function copies bytes whatever they are, and so copies their definedness too.
func (c Contract) Copies() bool { return c&^(Bounded|Wide) <= CopyApartOrSame }
