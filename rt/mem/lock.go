package mem

import (
	"sync/atomic"
	"syscall"

	"hoist/internal/sys"
)

// A Lock is a mutex on the kernel's futex. The zero value is unlocked.
type Lock struct{ state atomic.Uint32 }

const (
	unlocked = iota
	locked
	contended

	futexWaitPrivate = 128
	futexWakePrivate = 129
)

// Lock waits until the lock is free and takes it.
func (l *Lock) Lock() {
	if !l.state.CompareAndSwap(unlocked, locked) {
		l.wait()
	}
}

func (l *Lock) wait() {
	// Critical sections are a few dozen instructions, far shorter than a sleep.
	const spins = 2000
	for range spins {
		if l.state.Load() == unlocked && l.state.CompareAndSwap(unlocked, locked) {
			return
		}
	}
	for l.state.Swap(contended) != unlocked {
		sys.Call(syscall.SYS_FUTEX, sys.Ptr(&l.state), futexWaitPrivate, contended)
	}
}

// Unlock frees the lock.
func (l *Lock) Unlock() {
	if l.state.Swap(unlocked) == contended {
		sys.Call(syscall.SYS_FUTEX, sys.Ptr(&l.state), futexWakePrivate, 1)
	}
}

// Stuck reports whether the lock stays taken for a second or more, as it does when a signal
// handler has interrupted its holder.
func (l *Lock) Stuck() bool {
	pause := syscall.Timespec{Nsec: 1e6}
	for range 1000 {
		if l.state.Load() == unlocked {
			return false
		}
		sys.Call(syscall.SYS_NANOSLEEP, sys.Ptr(&pause))
	}
	return true
}

// Reset frees a lock whose holder did not survive a fork.
func (l *Lock) Reset() {
	if l.state.Load() != unlocked { // a needless write would copy the page
		l.state.Store(unlocked)
	}
}
