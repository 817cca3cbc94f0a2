package sys

import "syscall"

// Where the tables of files and of the search for leaks start, after those in mapping.go.
const (
	textBase = RuntimeEnd - (iota+1)*tableSpan
	MarkBase
)

// A Shelf holds the contents of files at textBase, one after another. A process has one,
// and its user does the locking.
type Shelf struct {
	area Area
	used uintptr
}

// Read appends the contents of a file, which may be a pipe or lie in /proc, and returns them.
func (s *Shelf) Read(path string, limit uintptr) (string, syscall.Errno) {
	file := Open(path, syscall.O_RDONLY)
	if file < 0 {
		return "", syscall.Errno(-file)
	}
	text, err := s.Take(file, limit)
	file.Close()
	return text, err
}

// Take is Read for the rest of an open file.
func (s *Shelf) Take(file FD, limit uintptr) (string, syscall.Errno) {
	const step = 64 << 10
	start, n := s.used, Result(1)
	for n > 0 {
		if s.used-start > limit || !s.area.Grow(textBase, s.used+step) {
			n = Failure(syscall.EFBIG)
		} else if n = Call(syscall.SYS_READ, uintptr(file), uintptr(textBase)+s.used, step); n > 0 {
			s.used += uintptr(n)
		}
	}
	return String(textBase.Plus(start), s.used-start), syscall.Errno(-n)
}

// Drop takes the text that Read last returned off the shelf.
func (s *Shelf) Drop(text string) { s.used -= uintptr(len(text)) }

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
