// Package tool runs the hoist command from inside a program, unseen by it, to translate a file or complete a report.
package tool

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/launch"
	"hoist/internal/sys"
	"hoist/rt/self"
)

// OpenCached opens the translation of a file, and has it made if the cache lacks it. It leaves
// the translation's path in buf. If it fails, the user has been told why.
func OpenCached(original sys.FD, role, path string, buf []byte) sys.FD {
	var stat syscall.Stat_t
	original.Stat(&stat)
	entry := sys.NewText(buf)
	launch.AppendEntry(&entry, self.Process.Settings[launch.Cache], role, &stat)
	if file := launch.OpenEntry(entry.String()); file >= 0 {
		return file
	}
	argv := [...]sys.Addr{
		sys.StringAddr(self.Process.Settings[launch.Tool]),
		sys.StringAddr(launch.FillCommand),
		sys.StringAddr(self.Process.Settings[launch.Profile]),
		sys.StringAddr(role),
		sys.StringAddr(path),
		sys.StringAddr(entry.String()),
		0,
	}
	status := Run(argv[:], original, original)
	file := launch.OpenEntry(entry.String())
	if file < 0 && status != abi.OwnFailure {
		self.Notice(path, "not checked: hoist could not be run to translate it")
	}
	return file
}

// Run runs the hoist command to its end, unseen by the program, and returns its exit status.
func Run(argv []sys.Addr, stdin, stdout sys.FD) uintptr {
	if self.Process.Settings[launch.Limited] != "" {
		if status, served := askServer(argv, stdin, stdout); served {
			return status
		}
	}
	return spawnTool(argv, stdin, stdout, false)
}

// spawnTool runs the command under an intermediate process, since a child that has called exec always
// sends SIGCHLD and is visible to wait. A server is not waited for, and holds none of the program's files.
func spawnTool(argv []sys.Addr, stdin, stdout sys.FD, isServer bool) uintptr {
	const noExitSignal, failed = 0, 127
	mask := sys.SetMask(sys.AllSignals)
	between := sys.Call(syscall.SYS_CLONE, noExitSignal)
	if between != 0 {
		sys.SetMask(mask)
		if between.Failed() {
			return failed
		}
		return await(between)
	}
	liftLimits()
	sys.SetAction(syscall.SIGCHLD, &sys.Action{}, nil)
	tool := sys.Call(syscall.SYS_CLONE, uintptr(syscall.SIGCHLD))
	if tool > 0 && !isServer {
		sys.Exit(await(tool))
	}
	if tool == 0 {
		for fd, file := range [...]sys.FD{stdin, stdout} {
			sys.Call(syscall.SYS_DUP2, uintptr(file), uintptr(fd))
			sys.Call(syscall.SYS_FCNTL, uintptr(fd), syscall.F_SETFD, 0)
		}
		if isServer {
			sys.Call(syscall.SYS_SETSID)
			sys.CloseFrom(1)
		}
		sys.SetMask(mask)
		noEnvironment := &argv[len(argv)-1]
		path := argv[0]
		argv[0] = sys.StringAddr("hoist\x00") // the file's own name may end in valgrind
		sys.Call(syscall.SYS_EXECVE, uintptr(path), sys.Ptr(&argv[0]), sys.Ptr(noEnvironment))
	}
	sys.Exit(failed)
	return failed
}

func await(pid sys.Result) (exitStatus uintptr) {
	var status uint32
	for sys.Call(syscall.SYS_WAIT4, uintptr(pid), sys.Ptr(&status), syscall.WALL).Is(syscall.EINTR) {
	}
	return uintptr(status >> 8)
}
