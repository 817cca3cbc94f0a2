package process

import (
	"debug/elf"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"hoist/internal/kernel"
	"hoist/internal/launch"
	"hoist/internal/suppress"
	"hoist/internal/sys"
	"hoist/rt/self"
	"hoist/rt/signals"
	"hoist/rt/threads"
	"hoist/rt/tool"
)

// execution is the working memory of one exec. The new argument and environment vectors follow it.
type execution struct {
	target            launch.Target
	path, real, entry [sys.MaxPath]byte
	settings          [launch.Count][sys.MaxPath + len(launch.Prefix)]byte
}

// debugged is the process that has asked its parent to trace it.
var debugged uintptr

// execute stands in for execve and execveat.
func execute(r *self.Regs) sys.Result {
	return withProgramSignals(func() sys.Result { return replaceProcess(r) })
}

// withProgramSignals runs an exec with the mask and the ignored signals that the next program should inherit.
func withProgramSignals(exec func() sys.Result) sys.Result {
	mask, ignored := signals.CurrentMask(), signals.RevealIgnored()
	sys.SetMask(signals.ProgramMask(mask))
	result := exec()
	signals.CatchAgain(ignored)
	sys.SetMask(mask)
	return result
}

// replaceProcess executes the translation of another program. Whatever it cannot run that way it
// leaves to the kernel, which then also gives the right error.
//
//go:noinline
func replaceProcess(r *self.Regs) sys.Result {
	folder, pathAt, argvAt, envAt := sys.FD(-1), sys.Addr(r.DI), sys.Addr(r.SI), sys.Addr(r.DX)
	if r.AX == unix.SYS_EXECVEAT {
		folder, pathAt, argvAt, envAt = sys.FD(int32(r.DI)), sys.Addr(r.SI), sys.Addr(r.DX), sys.Addr(r.R10)
		// The other flags make the kernel refuse some files, or only ask whether it would.
		const emptyPath = 0x1000
		if uint32(r.R8)&^emptyPath != 0 {
			const onlyCheck = 0x10000
			if result := sys.Call(r.AX, r.DI, r.SI, r.DX, r.R10, r.R8|onlyCheck); r.R8&onlyCheck != 0 || result.Is(syscall.ELOOP) {
				return result
			}
		}
	}
	if self.Standalone() {
		return callExec(r.AX, r.Args())
	}
	var memory sys.Reader
	path, hasPath := memory.String(pathAt)
	argv, hasArguments := memory.Strings(argvAt)
	env, hasEnvironment := memory.Strings(envAt)
	if !hasPath || !hasArguments || !hasEnvironment {
		return callExec(r.AX, r.Args())
	}
	isSelf := namesOwnExecutable(path)
	if isSelf {
		path = self.Process.Settings[launch.Program]
	}
	if self.Process.Options.TraceChildren {
		if x := newExecution(argv, env); x != nil {
			x.run(x.pathFrom(folder, path), argv, env)
		}
	}
	if isSelf {
		return callExec(syscall.SYS_EXECVE, kernel.Args{sys.Path(path), uintptr(argvAt), uintptr(envAt)})
	}
	return callExec(r.AX, r.Args())
}

// onlyInspects recognises the commands by which ldd has the loader examine a program and not run it.
func onlyInspects(path string, argv, env []sys.Addr) bool {
	for _, entry := range env {
		if value, isSet := sys.CutPrefix(sys.CString(entry), "LD_TRACE_LOADED_OBJECTS="); isSet && value != "" {
			return true
		}
	}
	_, isLoader := sys.CutPrefix(sys.BaseName(path), "ld-")
	return isLoader && len(argv) > 1 && (sys.CString(argv[1]) == "--verify" || sys.CString(argv[1]) == "--version")
}

// isSkipped applies Valgrind's --trace-children-skip and --trace-children-skip-by-arg.
func isSkipped(path string, argv []sys.Addr) bool {
	v := &self.Process.Options.Valgrind
	for i := 1; i < len(argv) && v.SkipArguments != ""; i++ {
		if suppress.MatchesAny(v.SkipArguments, sys.CString(argv[i])) {
			return true
		}
	}
	return suppress.MatchesAny(v.SkipPrograms, path)
}

// pathFrom returns a path for a name that is relative to an open folder, in the form that the kernel uses.
func (x *execution) pathFrom(folder sys.FD, path string) string {
	if folder < 0 || path != "" && path[0] == '/' {
		return path
	}
	text := sys.NewText(x.path[:])
	text.Add("/dev/fd/")
	text.Decimal(uintptr(folder))
	if path != "" {
		text.Add("/", path)
	}
	return text.String()
}

// run returns only if the program is to run as it is.
func (x *execution) run(path string, argv, env []sys.Addr) {
	if onlyInspects(path, argv, env) || isSkipped(path, argv) {
		return
	}
	if x.target.Resolve(path) != 0 {
		if x.target.Unreadable {
			self.Notice(x.target.Path, "not checked: it cannot be opened for reading")
		}
		return
	}
	file := x.target.File
	translated := x.translate()
	real := file.Path(x.real[:])
	file.Close()
	if !translated {
		return
	}
	if real == "" {
		real = x.target.Path // /proc is not mounted
	}

	settings := self.Process.Settings
	settings[launch.Program], settings[launch.Invoked], settings[launch.Restarted] = real, path, ""
	if !x.start(argv, env, &settings).Is(syscall.E2BIG) {
		self.Notice(path, "not checked: its translation cannot be executed")
	}
}

// newExecution returns nil if memory has run out.
func newExecution(argv, env []sys.Addr) *execution {
	const spareEntries = 64
	if t := threads.Of(threads.Pointer()); t != nil {
		if at := t.ScratchOf(unsafe.Sizeof(execution{}) + 8*uintptr(len(argv)+len(env)+spareEntries)); at != 0 {
			return sys.At[execution](at)
		}
	}
	return nil
}

// start executes the translation at x.entry.
func (x *execution) start(argv, env []sys.Addr, settings *[launch.Count]string) sys.Result {
	vectors := sys.AddrOf(x).Plus(unsafe.Sizeof(*x))
	end := vectors
	push := func(a sys.Addr) {
		*sys.At[sys.Addr](end) = a
		end += 8
	}
	for i, word := range x.target.Leading() {
		if push(sys.StringAddr(word)); i == 0 && len(argv) > 0 {
			argv = argv[1:]
		}
	}
	for _, arg := range argv {
		push(arg)
	}
	push(0)
	newEnv := end
	for _, entry := range env {
		push(entry)
	}
	for i := range settings {
		text := sys.NewText(x.settings[i][:])
		text.Add(launch.Prefix, settings[i])
		push(sys.StringAddr(text.String()))
	}
	push(0)
	return sys.Call(syscall.SYS_EXECVE, sys.Ptr(&x.entry), uintptr(vectors), uintptr(newEnv))
}

// translate puts the path of the target's translation in x.entry, if it can have one.
func (x *execution) translate() bool {
	// The kernel refuses an object file or a foreign program, or hands it to an emulator.
	if header := launch.ReadHeader(x.target.File); header.Entry == 0 || header.Machine != uint16(elf.EM_X86_64) && header.Machine != uint16(elf.EM_386) {
		return false
	}
	if x.target.Privileged {
		self.Notice(x.target.Path, "not checked: a translation would lose its privileges")
		return false
	}
	if debugged == sys.Pid() {
		self.Notice(x.target.Path, "not checked: its debugger expects the original code")
		return false
	}
	file := tool.OpenCached(x.target.File, launch.AsProgram, x.target.Path, x.entry[:])
	if file >= 0 {
		file.Close()
	}
	return file >= 0
}
