package libc

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"

	"hoist/x86"
	"hoist/x86/emulate"
	"hoist/x86/image"
)

// The emulated process's memory, from the bottom: the stack, its arguments, the trials' buffers, the break and mappings.
const (
	stackTop   = emulate.RAM + 1<<20
	scratch    = stackTop + 1<<16
	breakStart = emulate.RAM + 1<<24
	mapStart   = emulate.RAM + 1<<28
)

// A process is a machine with as much of a kernel as a C library needs to start and to allocate.
type process struct {
	*emulate.Machine
	brk, mapped uint64      // where each ends
	unmapped    image.Range // most recently
	err         error       // the first of any call
}

func (p *process) fork() *process {
	child := &process{Machine: p.Fork(), brk: p.brk, mapped: p.mapped}
	child.Kernel, child.OnTransfer = child.systemCall, nil
	return child
}

var errExited = errors.New("it exits")

func (p *process) systemCall(m *emulate.Machine) error {
	const setFS = 0x1002
	first, second := *m.Reg(x86.RDI), *m.Reg(x86.RSI)
	result, errno := uint64(0), syscall.Errno(0)
	switch *m.Reg(x86.RAX) {
	case syscall.SYS_BRK:
		if breakStart <= first && first < mapStart {
			p.brk = first
		}
		result = p.brk
	case syscall.SYS_MMAP:
		if *m.Reg(x86.R10)&syscall.MAP_FIXED != 0 {
			result = first
		} else if second >= emulate.RAMEnd-p.mapped {
			errno = syscall.ENOMEM
		} else {
			result, p.mapped = p.mapped, (p.mapped+second+emulate.PageSize-1)&^(emulate.PageSize-1)
		}
	case syscall.SYS_MUNMAP:
		p.unmapped = image.Range{Start: x86.Addr(first), End: x86.Addr(first + second)}
	case syscall.SYS_ARCH_PRCTL:
		if first == setFS {
			m.FS = second
		} else {
			errno = syscall.EINVAL
		}
	case syscall.SYS_UNAME:
		m.Write(first+2*65, []byte("6.1.0\x00")) // the release
	case unix.SYS_GETRANDOM:
		result = second
	case syscall.SYS_SET_TID_ADDRESS:
		result = 1
	case syscall.SYS_MPROTECT, syscall.SYS_MADVISE, syscall.SYS_CLOCK_GETTIME:
	case syscall.SYS_EXIT, syscall.SYS_EXIT_GROUP, syscall.SYS_TGKILL, syscall.SYS_TKILL, syscall.SYS_WRITEV:
		return errExited
	default:
		errno = syscall.ENOSYS
	}
	*m.Reg(x86.RAX) = result - uint64(errno)
	return nil
}

// newProcess returns a process that is at the program's entry.
func newProcess(img *image.Image) *process {
	const atPhdr, atPhent, atPhnum, atPageSize, atEntry, atRandom, atExecFn = 3, 4, 5, 6, 9, 25, 31
	const name, headerOffset = stackTop + 1024, 0x20
	p := &process{Machine: emulate.New(img), brk: breakStart, mapped: mapStart}
	p.Kernel, p.PC, *p.Reg(x86.RSP) = p.systemCall, img.Entry, stackTop
	var headers uint64
	for _, segment := range img.Progs {
		if offset := binary.LittleEndian.Uint64(img.Raw[headerOffset:]) - segment.Off; segment.Type == elf.PT_LOAD && offset < segment.Filesz {
			headers = segment.Vaddr + offset
		}
	}
	p.Write(name, []byte("/program"))
	for i, word := range []uint64{
		1, name, 0, 0, // argc, argv and the environment
		atPhdr, headers, atPhent, uint64(binary.Size(elf.Prog64{})), atPhnum, uint64(len(img.Progs)),
		atPageSize, emulate.PageSize, atEntry, uint64(img.Entry), atRandom, name, atExecFn, name,
	} {
		p.Store(stackTop+8*uint64(i), 8, word)
	}
	return p
}

// start runs the C library's start-up, without the program's constructors and main, and names the
// functions that call main and that its result goes to.
func (r *recognizer) start() error {
	const steps, mainResult = 2_000_000, 0x5eed
	errStarted := errors.New("started")
	p := newProcess(r.img)
	var main x86.Addr
	p.OnTransfer = func(m *emulate.Machine, in *x86.Inst) {
		fn, first := r.functionAt(m.PC), *m.Reg(x86.RDI)
		switch {
		case fn == nil:
		case main == 0 && r.functionAt(x86.Addr(first)) != nil && uint32(*m.Reg(x86.RSI)) == 1:
			main = x86.Addr(first)
			r.name(fn, "__libc_start_main", image.Func)
		case main == 0:
		case m.PC == main:
			*m.Reg(x86.RAX) = mainResult
			m.Return()
		case first == mainResult:
			r.name(fn, "exit", image.Func)
			r.name(r.functionAt(main), "main", image.Func)
			m.Stop(errStarted)
		case in.Flow == x86.IndirectCall && !r.inLibrary(fn):
			m.Return()
		}
	}
	if err := p.Run(steps); err != errStarted {
		return fmt.Errorf("its C library does not start: %w", err)
	}
	r.process = p
	return nil
}

// junk is for the arguments that a function should ignore. As a size or a pointer, the second is impossible.
var junk = [...]uint64{0, 0x7ead_beef_dead_bee1}

// call runs a function, with spare in place of the arguments that are not given. After an error it does nothing.
func (p *process) call(function x86.Addr, spare uint64, args ...uint64) (result uint64) {
	const steps = 100_000
	for len(args) < 6 {
		args = append(args, spare)
	}
	if p.err == nil {
		result, p.err = p.Call(function, steps, args...)
	}
	return result
}

// passes reports whether a trial succeeds in a copy of the process, with each of some values for spare arguments.
func (p *process) passes(spares []uint64, trial func(p *process, spare uint64) bool) bool {
	for _, spare := range spares {
		if child := p.fork(); !trial(child, spare) || child.err != nil {
			return false
		}
	}
	return true
}
