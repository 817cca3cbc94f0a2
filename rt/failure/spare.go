package failure

import (
	"syscall"

	"hoist/internal/sys"
)

// A spare is a copy of a descriptor, under a number that is out of the program's way.
type spare struct {
	fd       sys.FD
	dev, ino uint64
}

func (s *spare) keep(original sys.FD) {
	const outOfTheWay, room = 1000, 2 // for both of Valgrind's logs
	lowest := min(sys.LimitOf(syscall.RLIMIT_NOFILE).Cur-room, outOfTheWay)
	s.fd = sys.FD(sys.Call(syscall.SYS_FCNTL, uintptr(original), syscall.F_DUPFD_CLOEXEC, uintptr(lowest)))
	var stat syscall.Stat_t
	original.Stat(&stat)
	s.dev, s.ino = stat.Dev, stat.Ino
}

// isIntact reports whether the program has left the copy alone.
func (s *spare) isIntact() bool { return s.fd > 0 && s.isOpenAs(s.fd) }

func (s *spare) isOpenAs(fd sys.FD) bool {
	var stat syscall.Stat_t
	fd.Stat(&stat)
	return stat.Mode != 0 && stat.Dev == s.dev && stat.Ino == s.ino
}

// spareStderr serves what is printed at exit: many programs close the original just before.
var spareStderr spare

func KeepStderr() { spareStderr.keep(sys.Stderr) }

func Stderr() sys.FD {
	if spareStderr.fd > 0 && !sys.Stderr.IsOpen() && spareStderr.isIntact() {
		return spareStderr.fd
	}
	return sys.Stderr
}
