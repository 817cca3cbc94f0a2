package afl

import (
	"syscall"

	"hoist/internal/sys"
	"hoist/rt/failure"
	"hoist/rt/self"
	"hoist/rt/threads"
)

var server struct {
	hasCommand bool    // the handshake has read the first one
	runner     uintptr // in a child, its process id
	baton      *baton  // in persistent mode, with inputs in shared memory
}

// Serve is the fork server. It returns only in a new child, which is to run one input, or in persistent mode many.
//
//go:noinline
func Serve() {
	// A handler of the program's must not run in the server, nor may the kernel reap its children.
	var onChild sys.Action
	mask := sys.SetMask(sys.AllSignals &^ sys.Only(syscall.SIGTERM))
	sys.SetAction(syscall.SIGCHLD, &sys.Action{}, &onChild)
	cachedTid := findCachedTid()
	if target.input == 0 {
		prepareForks()
	} else {
		server.baton = newBaton()
	}
	var child sys.Result
	var status syscall.WaitStatus
	hasCommand, forks, scouts := server.hasCommand, uintptr(0), false
	for ; ; hasCommand = false {
		// The command says whether the last run has timed out. The child may have finished just before it was killed.
		if wasKilled := !hasCommand && receive() != 0; wasKilled && status == finished {
			status = reap(child)
		}
		if server.baton != nil {
			server.baton.handOver()
		}
		if status != finished {
			forks++
			scouts = scout.needs != nil && isScouted(forks)
			if child = fork(cachedTid); child == 0 {
				break
			}
		}
		if send(uint32(child)); server.baton != nil {
			status = server.baton.await(child)
		} else {
			status = reap(child)
		}
		if send(uint32(status)); scouts {
			followScout()
		}
	}
	if server.runner = sys.Pid(); scouts {
		startScout()
	} else if server.baton != nil {
		sys.Call(syscall.SYS_PRCTL, syscall.PR_SET_PDEATHSIG, uintptr(syscall.SIGKILL)) // or it would wait for ever
	}
	commands.Close()
	replies.Close()
	if onChild.Handler != sys.DefaultHandler {
		sys.SetAction(syscall.SIGCHLD, &onChild, nil)
	}
	sys.SetMask(mask)
}

// BeforeExit ends the run of an input in fork mode.
func BeforeExit(r *self.Regs) {
	if server.runner != 0 && server.runner == sys.Pid() {
		if failure.AfterInput(r, false); scout.isOne {
			scout.needs.note()
		}
	}
}

func fork(cachedTid sys.Addr) sys.Result {
	child := sys.Call(syscall.SYS_CLONE, uintptr(syscall.SIGCHLD)|syscall.CLONE_CHILD_SETTID, 0, 0, uintptr(cachedTid))
	if child.Failed() {
		self.GiveUp("fork", "the fork server cannot start a process")
	}
	return child
}

func reap(child sys.Result) (status syscall.WaitStatus) {
	sys.Call(syscall.SYS_WAIT4, uintptr(child), sys.Ptr(&status), 0)
	return status
}

// findCachedTid returns where the C library keeps the thread's id, or 0. Its own fork would update
// that, and raise and abort may send their signal to it.
func findCachedTid() sys.Addr {
	const inGlibc, inMusl, inOldMusl = 0x2d0, 0x30, 0x38
	for _, offset := range [...]uintptr{inMusl, inOldMusl, inGlibc} {
		if at := threads.Pointer().Plus(offset); sys.ReadableAs[uint32](at) && uintptr(*sys.At[uint32](at)) == sys.Tid() {
			return at
		}
	}
	return 0
}
