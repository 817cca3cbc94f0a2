package sys

import (
	"syscall"
)

// Size returns the length of the file.
func (fd FD) Size() uintptr {
	var stat syscall.Stat_t
	fd.Stat(&stat)
	return uintptr(stat.Size)
}

// Path returns the file's path, with no symbolic link in it, in buf. Without /proc it is "".
func (fd FD) Path(buf []byte) string {
	link := NewText(buf)
	link.Add("/proc/thread-self/fd/")
	link.Decimal(uintptr(fd))
	return ReadLink(link.String(), buf)
}

// FilesMayGrow reports whether the limit on the size of files leaves room for any of the runtime's.
func FilesMayGrow() bool {
	const enough = 16 << 20
	return LimitOf(syscall.RLIMIT_FSIZE).Cur >= enough
}

// MemoryFile returns a new file in memory, which exec will close.
func MemoryFile() FD {
	const memfdCreate, closeOnExec = 319, 1
	if !FilesMayGrow() {
		return FD(Failure(syscall.EFBIG))
	}
	return FD(Call(memfdCreate, Path("hoist\x00"), closeOnExec))
}
