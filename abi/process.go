package abi

import (
	"syscall"

	"golang.org/x/sys/unix"

	"hoist/internal/kernel"
)

// OwnFailure is the exit status when hoist itself cannot go on.
const OwnFailure = 125

// Intercepts reports whether the runtime has anything to do for a system call.
func Intercepts(number uintptr) bool {
	switch number {
	case syscall.SYS_MMAP, syscall.SYS_MUNMAP, syscall.SYS_RT_SIGACTION, syscall.SYS_FORK, syscall.SYS_CLONE,
		unix.SYS_CLONE3, syscall.SYS_EXECVE, unix.SYS_EXECVEAT, syscall.SYS_EXIT, syscall.SYS_EXIT_GROUP,
		syscall.SYS_RT_SIGPROCMASK, syscall.SYS_PRLIMIT64, syscall.SYS_PTRACE, syscall.SYS_PRCTL, unix.SYS_SECCOMP,
		syscall.SYS_BRK, syscall.SYS_SHMAT, syscall.SYS_CLOSE:
		return true
	}
	return ChangesMappings(number) || AdvisesPages(number) || kernel.NeedsHook(number) || kernel.OpensFiles(number)
}

// MayStartThread reports whether the runtime may ask to see the child of a system call.
func MayStartThread(number uintptr) bool {
	return number == syscall.SYS_CLONE || number == unix.SYS_CLONE3
}

// What the runtime's hook leaves in rcx, which the translated code counts down.
const (
	CallMade = iota
	MakeCall
	MakeCallAndStartThread // if the result is 0
)

// ChangesMappings reports whether a system call can make code writable or take it away.
func ChangesMappings(number uintptr) bool {
	switch number {
	case syscall.SYS_MPROTECT, unix.SYS_PKEY_MPROTECT, syscall.SYS_MMAP, syscall.SYS_MUNMAP, syscall.SYS_MREMAP:
		return true
	}
	return false
}

// AdvisesPages reports whether a system call sets something for the pages that its first two arguments give.
func AdvisesPages(number uintptr) bool {
	switch number {
	case syscall.SYS_MADVISE, syscall.SYS_MPROTECT, unix.SYS_PKEY_MPROTECT, syscall.SYS_MLOCK, unix.SYS_MLOCK2, syscall.SYS_MBIND, syscall.SYS_MMAP:
		return true
	}
	return false
}
