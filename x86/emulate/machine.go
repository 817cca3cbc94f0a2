// Package emulate interprets the integer, SSE and AVX2 instructions of an image, in a memory of its own, to
// learn what a function does. Nothing reaches the processor or the kernel. It has what a C library needs
// to start, allocate and handle strings; any other instruction is an error, never a guess.
package emulate

import (
	"errors"
	"fmt"
	"strings"

	"hoist/x86"
	"hoist/x86/image"
)

// The reasons why a run stops before it returns.
var (
	ErrFault       = errors.New("fault")
	ErrUnsupported = errors.New("unsupported instruction")
	ErrTooLong     = errors.New("too many steps")
)

// A Machine is a processor and its memory. The image lies at its link-time addresses.
type Machine struct {
	PC   x86.Addr
	FS   uint64 // the thread pointer
	Regs [16]uint64

	// Kernel serves each system call. The run stops with its error.
	Kernel func(*Machine) error
	// OnTransfer, if not nil, sees each call, and each jump that is taken, once PC is its target.
	OnTransfer func(m *Machine, in *x86.Inst)

	memory
	vectors                                      [16]wideVector
	carry, zero, sign, overflow, parity, descend bool

	decoded map[x86.Addr]*step // shared with copies, which therefore run on one goroutine
	err     error
}

// A step is an instruction with its meaning.
type step struct {
	x86.Inst
	run operation
}

type operation func(m *Machine, in *x86.Inst)

// New returns a machine with an image loaded and not relocated.
func New(img *image.Image) *Machine {
	return &Machine{memory: memory{image: img, pages: map[uint64]*page{}}, decoded: map[x86.Addr]*step{}}
}

// Fork returns a copy. The original must not run again while that is in use.
func (m *Machine) Fork() *Machine {
	child := *m
	child.memory, child.err = memory{image: m.image, parent: &m.memory, pages: map[uint64]*page{}}, nil
	return &child
}

// Reg returns a general register.
func (m *Machine) Reg(r x86.Reg) *uint64 { return &m.Regs[r.Num()] }

// Stop ends the current run with an error, unless it has one.
func (m *Machine) Stop(err error) {
	if m.err == nil {
		m.err = err
	}
}

// returnAddress is no address of an image.
const returnAddress x86.Addr = 1<<47 - 1

// Call runs a function of up to six integer arguments, for at most so many steps, and returns rax.
func (m *Machine) Call(function x86.Addr, steps int, args ...uint64) (uint64, error) {
	for i, r := range []x86.Reg{x86.RDI, x86.RSI, x86.RDX, x86.RCX, x86.R8, x86.R9}[:len(args)] {
		*m.Reg(r) = args[i]
	}
	m.err, m.PC = nil, function
	*m.Reg(x86.RSP) &^= 15
	m.push(uint64(returnAddress))
	err := m.Run(steps)
	return *m.Reg(x86.RAX), err
}

// Return leaves the function that has just been entered.
func (m *Machine) Return() { m.PC = x86.Addr(m.pop()) }

// Run goes on from PC until Call's function returns, or an error stops it.
func (m *Machine) Run(steps int) error {
	for ; m.PC != returnAddress && m.err == nil; steps-- {
		s := m.fetch()
		switch {
		case steps == 0:
			m.Stop(ErrTooLong)
		case s == nil:
			m.Stop(ErrFault)
		case s.run == nil:
			m.Stop(fmt.Errorf("%w: %v at %v", ErrUnsupported, s.Op, s.Addr))
		default:
			m.PC = s.End()
			if s.run(m, &s.Inst); m.PC != s.End() && s.Flow != x86.Return && m.OnTransfer != nil {
				m.OnTransfer(m, &s.Inst)
			}
		}
	}
	return m.err
}

func (m *Machine) fetch() *step {
	s := m.decoded[m.PC]
	if s == nil && m.image.Executable(m.PC) {
		if in, err := x86.Decode(m.image.At(m.PC), m.PC); err == nil {
			s = &step{in, operationFor(&in)}
			m.decoded[m.PC] = s
		}
	}
	return s
}

func operationFor(in *x86.Inst) operation {
	if in.Mask != x86.NoReg || in.Is(x86.Broadcast) {
		return nil
	}
	for _, arg := range in.Args {
		if arg.Kind == x86.KindReg && !arg.Reg.IsGPR() && !(arg.Reg.IsVector() && arg.Reg < x86.V16) || arg.Size > 2*vectorSize {
			return nil
		}
	}
	if op := integerOperations[in.Op.String()]; op != nil {
		return op
	}
	return vectorOperations[strings.TrimPrefix(in.Op.String(), "v")]
}

// offset returns the address that an operand gives within its segment.
func (m *Machine) offset(operand x86.Mem) uint64 {
	a := uint64(operand.Disp)
	if operand.Base.IsGPR() {
		a += *m.Reg(operand.Base)
	}
	if operand.Index.IsGPR() {
		a += *m.Reg(operand.Index) * uint64(operand.Scale)
	}
	if operand.Addr32 {
		return uint64(uint32(a))
	}
	return a
}

func (m *Machine) address(operand x86.Mem) uint64 {
	if operand.Seg == x86.FS {
		return m.FS + m.offset(operand)
	}
	return m.offset(operand)
}

// cut keeps the low size bytes of a value, and extend extends their sign.
func cut(value uint64, size uint8) uint64   { return value & (1<<(8*size) - 1) }
func extend(value uint64, size uint8) int64 { return int64(value) << (64 - 8*size) >> (64 - 8*size) }

// get returns an integer operand. An immediate takes the size of the first operand.
func (m *Machine) get(in *x86.Inst, i int) uint64 {
	switch arg := in.Args[i]; {
	case arg.Kind == x86.KindMem:
		return m.Load(m.address(in.Mem), arg.Size)
	case arg.Kind != x86.KindReg && i > 0:
		return cut(uint64(in.Imm), in.Args[0].Size)
	case arg.Kind != x86.KindReg:
		return uint64(in.Imm)
	case arg.High:
		return *m.Reg(arg.Reg) >> 8 & 0xff
	default:
		return cut(*m.Reg(arg.Reg), arg.Size)
	}
}

func (m *Machine) set(in *x86.Inst, i int, value uint64) {
	switch arg := in.Args[i]; {
	case arg.Kind == x86.KindMem:
		m.Store(m.address(in.Mem), arg.Size, value)
	case arg.High:
		*m.Reg(arg.Reg) = *m.Reg(arg.Reg)&^0xff00 | value&0xff<<8
	default:
		m.setReg(arg.Reg, arg.Size, value)
	}
}

func (m *Machine) setReg(r x86.Reg, size uint8, value uint64) {
	if value = cut(value, size); size < 4 {
		value |= *m.Reg(r) - cut(*m.Reg(r), size)
	}
	*m.Reg(r) = value
}

func (m *Machine) push(value uint64) {
	*m.Reg(x86.RSP) -= 8
	m.Store(*m.Reg(x86.RSP), 8, value)
}

func (m *Machine) pop() uint64 {
	*m.Reg(x86.RSP) += 8
	return m.Load(*m.Reg(x86.RSP)-8, 8)
}
