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
	status := run(command{argv: argv[:], stdin: original, stdout: original})
	file := launch.OpenEntry(entry.String())
	if file < 0 && status != abi.OwnFailure {
		self.Notice(path, "not checked: hoist could not be run to translate it")
	}
	return file
}

// A command is one run of hoist.
type command struct {
	argv          []sys.Addr
	stdin, stdout sys.FD
	// A server is not waited for, and holds none of the program's files. During a brief command signals have to wait.
	isServer, isBrief bool
	mask              sys.Signals // the program's
}

// Symbolize runs `hoist symbolize` to its end, unseen by the program. The caller holds the reporting lock.
func Symbolize(argv []sys.Addr, stdin, stdout sys.FD) {
	run(command{argv: argv, stdin: stdin, stdout: stdout, isBrief: true})
}

func run(c command) (exitStatus uintptr) {
	server, isServed := ofRun, self.Process.Settings[launch.Limited] != ""
	if c.isBrief && !isServed {
		server, isServed = reportServer()
	}
	if isServed {
		if exitStatus, isServed = c.runBy(server); isServed {
			return exitStatus
		}
	}
	return c.spawn()
}

func (c *command) runBy(s server) (exitStatus uintptr, served bool) {
	if !c.isBrief {
		return s.ask(c.argv, c.stdin, c.stdout)
	}
	mask := sys.SetMask(sys.AllSignals)
	exitStatus, served = s.ask(c.argv, c.stdin, c.stdout)
	sys.SetMask(mask)
	return exitStatus, served
}

const (
	failed = 127
	// borrowsMemory spares a large process the copying of its page tables.
	borrowsMemory = syscall.CLONE_VM | syscall.CLONE_VFORK
)

// spawn runs the command under an intermediate process, since a child that has called exec always
// sends SIGCHLD and is visible to wait.
func (c *command) spawn() (exitStatus uintptr) {
	c.mask = sys.SetMask(sys.AllSignals)
	between := c.startBetween()
	if sys.SetMask(c.mask); between.Failed() {
		return failed
	}
	return await(between)
}

//go:noinline
func (c *command) startBetween() sys.Result {
	flags := uintptr(0) // no signal at its exit
	if c.isBrief {
		flags = borrowsMemory
	}
	pid := sys.Clone(flags)
	if pid == 0 {
		c.supervise()
	}
	return pid
}

//go:noinline
func (c *command) supervise() {
	liftLimits()
	sys.SetAction(syscall.SIGCHLD, &sys.Action{}, nil)
	if tool := c.startTool(); tool > 0 && !c.isServer {
		sys.Exit(await(tool))
	}
	sys.Exit(failed)
}

//go:noinline
func (c *command) startTool() sys.Result {
	pid := sys.Clone(borrowsMemory | uintptr(syscall.SIGCHLD))
	if pid == 0 {
		c.execute()
	}
	return pid
}

//go:noinline
func (c *command) execute() {
	for fd, file := range [...]sys.FD{c.stdin, c.stdout} {
		sys.Call(syscall.SYS_DUP2, uintptr(file), uintptr(fd))
		sys.Call(syscall.SYS_FCNTL, uintptr(fd), syscall.F_SETFD, 0)
	}
	if c.isServer {
		sys.Call(syscall.SYS_SETSID)
		sys.CloseFrom(1)
	}
	sys.SetMask(c.mask)
	noEnvironment, path := &c.argv[len(c.argv)-1], c.argv[0]
	c.argv[0] = sys.StringAddr("hoist\x00") // the file's own name may end in valgrind
	sys.Call(syscall.SYS_EXECVE, uintptr(path), sys.Ptr(&c.argv[0]), sys.Ptr(noEnvironment))
	sys.Exit(failed)
}

func await(pid sys.Result) (exitStatus uintptr) {
	var status uint32
	for sys.Call(syscall.SYS_WAIT4, uintptr(pid), sys.Ptr(&status), syscall.WALL).Is(syscall.EINTR) {
	}
	return uintptr(status >> 8)
}
