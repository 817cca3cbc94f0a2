package failure

import (
	"syscall"

	"hoist/internal/kernel"
	"hoist/internal/options"
	"hoist/internal/sys"
	"hoist/rt/self"
	"hoist/rt/stack"
	"hoist/rt/threads"
)

// openers holds, for --track-fds, the stack that last opened each descriptor.
var openers [1 << 16]stack.ID

// NoteDescriptors runs before a system call, and records it as the opener of the descriptors that it
// is about to make. The call may block, and so runs after the hook, but the kernel takes the lowest free numbers.
//
//go:noinline
func NoteDescriptors(r *self.Regs) {
	count, lowest, exact := kernel.NewDescriptors(r.AX, &kernel.Args{r.DI, r.SI, r.DX})
	if count == 0 || sys.Pid() != self.Process.Pid {
		return
	}
	t := threads.Of(threads.Pointer())
	for fd := lowest; t != nil && count > 0 && fd < uintptr(len(openers)); fd++ {
		if exact || !sys.FD(fd).IsOpen() {
			openers[fd] = t.Stacks.Save(r.Frame())
			count--
		}
	}
}

// showDescriptors lists the files that are still open.
func showDescriptors() {
	o := &self.Process.Options
	if o.Valgrind.Descriptors == options.NoFDs {
		return
	}
	var open [len(openers) / 8]uint8
	var count, standard uintptr
	for fd := range sys.FD(min(sys.LimitOf(syscall.RLIMIT_NOFILE).Cur, uint64(len(openers)))) {
		if fd.IsOpen() && !IsLog(fd) {
			if count++; fd <= sys.Stderr {
				standard++
			}
			if fd > sys.Stderr || o.Valgrind.Descriptors == options.AllFDs {
				open[fd/8] |= 1 << (fd % 8)
			}
		}
	}
	if o.Quiet && count == standard && o.Valgrind.Descriptors != options.AllFDs {
		return
	}
	var names naming
	names.start()
	for fd := len(openers) - 1; fd >= 0; fd-- {
		if open[fd/8]>>(fd%8)&1 != 0 {
			names.askStack(openers[fd].Trace())
		}
	}
	names.fetch()
	l := valgrindText()
	l.Descriptors(count, standard)
	for fd := len(openers) - 1; fd >= 0; fd-- {
		if open[fd/8]>>(fd%8)&1 != 0 {
			flushValgrind()
			path := sys.FD(fd).Path(reporting.path[:])
			if _, isFile := sys.CutPrefix(path, "/"); !isFile {
				path = ""
			}
			l.Descriptor(sys.FD(fd), path, names.resolveStack(openers[fd].Trace()))
		}
	}
	l.Line()
	flushValgrind()
	names.end()
}
