package process

import (
	"syscall"

	"hoist/internal/launch"
	"hoist/internal/sys"
	"hoist/rt/self"
)

// Under `hoist run` the kernel has executed a file in the cache. The program must still see its
// own path in /proc, since that is how it finds its files and $ORIGIN.

func namesOwnExecutable(path string) bool {
	rest, inProc := sys.CutPrefix(path, "/proc/")
	return inProc && !self.Standalone() && ownProcEntry(rest) == "exe"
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

func readOwnLink(r *self.Regs, pathArgument uint8) (sys.Result, bool) {
	if self.Standalone() || !namesOwnExecutable(r.Path(pathArgument)) {
		return 0, false
	}
	size := int32(*r.Argument(pathArgument + 2))
	if size <= 0 {
		return sys.Failure(syscall.EINVAL), true
	}
	program := self.Process.Settings[launch.Program]
	return copyOut(sys.Addr(*r.Argument(pathArgument + 1)), program[:min(len(program), int(size))]), true
}

// copyOut writes a system call's answer, and returns its length or EFAULT.
func copyOut(to sys.Addr, answer string) sys.Result {
	const canWriteOneByte = syscall.SYS_READLINK
	for at := to; at < to.Plus(uintptr(len(answer))); at = sys.PageAfter(at) {
		if sys.Call(canWriteOneByte, sys.Path(selfExe), uintptr(at), 1).Is(syscall.EFAULT) {
			return sys.Failure(syscall.EFAULT)
		}
	}
	return sys.Result(copy(sys.Slice[byte](to, uintptr(len(answer))), answer))
}

// onOwnExecutable makes a call on the original program, if its path leads to the translation.
func onOwnExecutable(r *self.Regs, pathArgument uint8, path string) (sys.Result, bool) {
	if ownFile.hasPayload {
		return onPayload(r, pathArgument)
	}
	if !namesOwnExecutable(path) {
		return 0, false
	}
	return r.SyscallOn(pathArgument, self.Process.Settings[launch.Program]), true
}
