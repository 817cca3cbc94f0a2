// Package process starts a translated program, and stands between it and the kernel: it loads
// translations, follows exec and fork, and routes system calls and faults to the other parts.
package process

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/launch"
	"hoist/internal/sys"
	"hoist/rt/debugger"
	"hoist/rt/failure"
	"hoist/rt/mem"
	"hoist/rt/objects"
	"hoist/rt/self"
	"hoist/rt/shadow"
	"hoist/rt/signals"
	"hoist/rt/threads"
)

const selfExe = "/proc/self/exe\x00"

// Boot starts the process. The kernel has mapped only the translated program, so that its loader
// can be a translated one too. AX is the program's header and BX its initial stack; Boot makes
// that stack look as it would have natively and returns in AX the address to jump to, and in BX the stack.
func Boot(r *self.Regs) {
	header := sys.At[abi.Header](sys.Addr(r.AX))
	relocateRuntime(header)
	executable := sys.Addr(0)
	argv := sys.Addr(r.BX) + 8
	envp := argv.Plus(8 * uintptr(len(sys.Vector(argv))+1))
	if header.Flags&abi.Shadowed != 0 {
		executable = startShadow(header, argv, envp)
	}
	aux := takeSettings(envp, header.Flags&abi.Standalone == 0)
	original := self.Process.Settings[launch.Program]
	if self.Standalone() {
		original = startStandalone(header)
	} else {
		invoked := self.Process.Settings[launch.Invoked]
		setAux(aux, atExecFn, sys.Path(invoked))
		sys.Call(syscall.SYS_PRCTL, syscall.PR_SET_NAME, sys.Path(sys.BaseName(invoked)))
	}
	if isPrivileged(aux) {
		envp = 0 // ignore the options, or its caller could choose a file for it to write
	}
	readOptions(sys.Vector(envp))
	debugger.Start()
	register(header, original)
	ownMemory()
	attachFuzzer(header, sys.Vector(envp), sys.Vector(argv))
	if self.Process.Options.Valgrind.On {
		failure.StartValgrindLog(sys.Vector(argv))
	}
	signals.CatchFaults()
	redirectVDSO(aux)
	signals.LendAltStack()

	r.AX = uintptr(header.Loaded(header.Entry))
	setAux(aux, atEntry, r.AX)
	setAux(aux, atPhdr, uintptr(header.Loaded(header.Phdrs.Addr)))
	setAux(aux, atPhnum, uintptr(header.Phdrs.Count))
	if header.Interpreter.Count != 0 {
		base, entry := loadInterpreter(header.Text(header.Interpreter), argv)
		setAux(aux, atBase, uintptr(base))
		r.AX = uintptr(entry)
	} else {
		threads.SetDefaultPointer()
	}
	if shadow.Enabled {
		var sp sys.Addr
		sp, aux = moveStack(header, sys.Addr(r.BX), aux, executable)
		r.BX = uintptr(sp)
	}
	objects.Start(sys.Addr(r.BX))
	keepAux(aux)
}

// takeSettings removes hoist's entries from the environment and returns the auxiliary vector,
// which has to follow the environment directly.
func takeSettings(envp sys.Addr, expected bool) (aux sys.Addr) {
	env := sys.Vector(envp)
	aux = envp.Plus(8 * uintptr(len(env)+1))
	first := len(env) - int(launch.Count)
	if !expected || first < 0 {
		return aux
	}
	if _, isSetting := sys.CutPrefix(sys.CString(env[first]), launch.Prefix); !isSetting {
		return aux
	}
	for i, at := range env[first:] {
		entry := sys.CString(at)
		value, _ := sys.CutPrefix(entry, launch.Prefix)
		self.Process.Settings[i] = mem.Keep(value)
		sys.Fill(at, uintptr(len(entry)), 0) // for /proc/self/environ
	}
	env[first] = 0
	moved := sys.AddrOf(&env[first]) + 8
	for i := uintptr(0); ; i += 16 {
		entry := *sys.At[auxEntry](aux.Plus(i))
		*sys.At[auxEntry](moved.Plus(i)) = entry
		if entry.kind == atNull {
			return moved
		}
	}
}
