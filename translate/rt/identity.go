package rt

import (
	"syscall"

	"hoist/translate/rt/launch"
	"hoist/translate/rt/sys"
)

// Under `hoist run` the kernel has executed a file in the cache. The program must still see its
// own path in /proc, since that is how it finds its files and $ORIGIN.

func namesOwnExecutable(path string) bool {
	rest, inProc := sys.CutPrefix(path, "/proc/")
	return inProc && !standalone() && ownProcEntry(rest) == "exe"
}

// ownProcEntry takes a path within /proc, and returns the part after the folder of this process or
// of one of its threads. It returns "" for any other.
func ownProcEntry(path string) string {
	folder, entry, _ := sys.Cut(path, '/')
	if pid, rest := sys.Digits(folder, 10); folder != "self" && folder != "thread-self" && (rest != "" || pid != sys.Pid()) {
		return ""
	}
	if task, isThread := sys.CutPrefix(entry, "task/"); isThread {
		_, entry, _ = sys.Cut(task, '/')
	}
	return entry
}

// path returns the string that an argument points to, or "" if the kernel could not read it.
func (r *Regs) path(argument uint8) string {
	var memory sys.Reader
	path, _ := memory.String(sys.Addr(*r.argument(argument)))
	return path
}

func readOwnLink(r *Regs, pathArgument uint8) (sys.Result, bool) {
	if standalone() || !namesOwnExecutable(r.path(pathArgument)) {
		return 0, false
	}
	size := int32(*r.argument(pathArgument + 2))
	if size <= 0 {
		return sys.Failure(syscall.EINVAL), true
	}
	program := process.settings[launch.Program]
	return copyOut(sys.Addr(*r.argument(pathArgument + 1)), program[:min(len(program), int(size))]), true
}

// copyOut writes a system call's answer, and returns its length or EFAULT.
func copyOut(to sys.Addr, answer string) sys.Result {
	const canWriteOneByte = syscall.SYS_READLINK
	for at := to; at < to.Plus(uintptr(len(answer))); at = at | (sys.PageSize - 1) + 1 {
		if sys.Call(canWriteOneByte, sys.Path(selfExe), uintptr(at), 1).Is(syscall.EFAULT) {
			return sys.Failure(syscall.EFAULT)
		}
	}
	return sys.Result(copy(sys.Slice[byte](to, uintptr(len(answer))), answer))
}

// onOwnExecutable makes a call on the original program, if its path leads to the translation.
func onOwnExecutable(r *Regs, pathArgument uint8, path string) (sys.Result, bool) {
	if ownFile.hasPayload {
		return onPayload(r, pathArgument)
	}
	if !namesOwnExecutable(path) {
		return 0, false
	}
	return r.syscallOn(pathArgument, process.settings[launch.Program]), true
}

// syscallOn makes the system call with another path.
func (r *Regs) syscallOn(pathArgument uint8, path string) sys.Result {
	call := *r
	*call.argument(pathArgument) = sys.Path(path)
	return call.syscall()
}
