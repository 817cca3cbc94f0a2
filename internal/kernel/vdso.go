package kernel

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// VDSOFunctions lists those that write to memory. Each takes its system call's arguments, of which
// only the first two can be pointers.
var VDSOFunctions = [...]struct {
	Name   string
	Number uintptr
}{
	{"clock_gettime", syscall.SYS_CLOCK_GETTIME}, {"clock_getres", syscall.SYS_CLOCK_GETRES},
	{"gettimeofday", syscall.SYS_GETTIMEOFDAY}, {"time", syscall.SYS_TIME},
	{"getcpu", unix.SYS_GETCPU}, {"getrandom", unix.SYS_GETRANDOM},
}
