package tool

import (
	"syscall"
	"unsafe"

	"hoist/internal/launch"
	"hoist/internal/sys"
	"hoist/rt/self"
)

// The hoist command needs higher resource limits than `ulimit` often leaves, and a hard limit cannot
// be raised again. Nor can it work under most seccomp filters. So just before the program restricts
// itself, the runtime starts a server that keeps the old rights and runs the command from then on.
//
// A process that reports more than once starts a server too, which keeps the debug information that it has read.

// A server is named by the id of the process that it serves.
type server uintptr

// ofRun serves every process that has restricted itself.
const ofRun server = 0

// lastReporter is the process that last had a report completed.
var lastReporter server

// reportServer starts the calling process's server, at its second report, and says whether to ask it.
func reportServer() (server, bool) {
	own := server(sys.Pid())
	if lastReporter != own {
		lastReporter = own
		return own, false
	}
	if adoptsOrphans() { // the server would become its child
		return own, false
	}
	var digits [24]byte
	pid := sys.NewText(digits[:])
	pid.Decimal(uintptr(own))
	own.start(pid.String())
	return own, true
}

func adoptsOrphans() bool {
	const getChildSubreaper = 37
	var isSubreaper int32
	sys.Call(syscall.SYS_PRCTL, getChildSubreaper, sys.Ptr(&isSubreaper))
	return isSubreaper != 0 || sys.Pid() == 1
}

const rlimitProcesses = 6

var neededResources = [...]uintptr{
	syscall.RLIMIT_CPU, syscall.RLIMIT_FSIZE, syscall.RLIMIT_DATA, syscall.RLIMIT_STACK, syscall.RLIMIT_NOFILE, syscall.RLIMIT_AS, rlimitProcesses,
}

// liftLimits gives the command all that the hard limits allow.
func liftLimits() {
	for _, resource := range &neededResources {
		hard := sys.LimitOf(resource).Max
		sys.Call(syscall.SYS_SETRLIMIT, resource, sys.Ptr(&syscall.Rlimit{Cur: hard, Max: hard}))
	}
}

// BeforeLimitChanges runs before setrlimit and prlimit.
func BeforeLimitChanges(resource uintptr, new sys.Addr) {
	if !sys.ReadableAs[syscall.Rlimit](new) {
		return
	}
	for _, needed := range &neededResources {
		if resource == needed && sys.At[syscall.Rlimit](new).Max < sys.LimitOf(needed).Max {
			BeforeRestriction()
		}
	}
}

// BeforeRestriction runs before the program gives up something that the command needs.
func BeforeRestriction() {
	if !self.Standalone() && self.Process.Settings[launch.Limited] == "" {
		self.Process.Settings[launch.Limited] = "yes"
		ofRun.start(self.Process.Settings[launch.Root])
	}
}

// socket binds or connects a new socket to the server's abstract address.
func (s server) socket(operation uintptr) sys.FD {
	socket := sys.FD(sys.Call(syscall.SYS_SOCKET, syscall.AF_UNIX, syscall.SOCK_SEQPACKET|syscall.SOCK_CLOEXEC))
	address := struct {
		family uint16
		name   [108]byte
	}{family: syscall.AF_UNIX}
	name := sys.NewText(address.name[1:])
	name.Add("hoist-", sys.BaseName(self.Process.Settings[launch.FailureLog]), "-")
	name.Decimal(uintptr(s))
	if sys.Call(operation, uintptr(socket), sys.Ptr(&address), unsafe.Sizeof(address)).Failed() {
		socket.Close()
		return -1
	}
	return socket
}

// start does nothing if the server is running. It lasts as long as the process that has the given id.
//
//go:noinline
func (s server) start(pid string) {
	socket := s.socket(syscall.SYS_BIND)
	if socket < 0 {
		return
	}
	sys.Call(syscall.SYS_LISTEN, uintptr(socket), syscall.SOMAXCONN)
	argv := [...]sys.Addr{
		sys.StringAddr(self.Process.Settings[launch.Tool]), sys.StringAddr(launch.ServeCommand), sys.StringAddr(pid), 0,
	}
	serve := command{argv: argv[:], stdin: socket, stdout: socket, isServer: true, isBrief: true}
	serve.spawn()
	socket.Close()
}

// ask runs a command by way of the server. Anyone can bind an abstract address, so it checks the peer's credentials.
//
//go:noinline
func (s server) ask(argv []sys.Addr, stdin, stdout sys.FD) (status uintptr, served bool) {
	socket := s.socket(syscall.SYS_CONNECT)
	var peer syscall.Ucred
	size := uint32(unsafe.Sizeof(peer))
	if sys.Call(syscall.SYS_GETSOCKOPT, uintptr(socket), syscall.SOL_SOCKET, syscall.SO_PEERCRED, sys.Ptr(&peer), sys.Ptr(&size)).Failed() ||
		peer.Uid != uint32(sys.Call(syscall.SYS_GETEUID)) {
		socket.Close()
		return 0, false
	}
	var words [8]string // a string is an iovec
	for i, word := range argv[1 : len(argv)-1] {
		words[i] = sys.String(word, uintptr(len(sys.CString(word))+1))
	}
	files := struct {
		syscall.Cmsghdr
		fds [3]int32
	}{syscall.Cmsghdr{Len: syscall.SizeofCmsghdr + 3*4, Level: syscall.SOL_SOCKET, Type: syscall.SCM_RIGHTS}, [3]int32{int32(stdin), int32(stdout), int32(sys.Stderr)}}
	if socket == sys.Stderr || !sys.Stderr.IsOpen() {
		files.Len -= 4
	}
	message := syscall.Msghdr{
		Iov: sys.At[syscall.Iovec](sys.AddrOf(&words)), Iovlen: uint64(len(words)),
		Control: sys.At[byte](sys.AddrOf(&files)), Controllen: uint64(unsafe.Sizeof(files)),
	}
	var reply byte
	n := sys.Call(syscall.SYS_SENDMSG, uintptr(socket), sys.Ptr(&message), syscall.MSG_NOSIGNAL)
	for waits := !n.Failed(); waits; waits = n.Is(syscall.EINTR) {
		n = sys.Call(syscall.SYS_READ, uintptr(socket), sys.Ptr(&reply), 1)
	}
	socket.Close()
	return uintptr(reply), n == 1
}
