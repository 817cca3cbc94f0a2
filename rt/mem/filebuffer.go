package mem

import (
	"syscall"

	"hoist/internal/sys"
)

// Where the tables of files and of the search for leaks start, after those in mapping.go.
const (
	textBase = RuntimeEnd - (iota+1)*tableSpan
	MarkBase
)

// A FileBuffer holds the contents of files at textBase, as a stack. A process has one,
// and its user does the locking.
type FileBuffer struct {
	area Area
	used uintptr
}

// Read appends the contents of a file, which may be a pipe or lie in /proc, and returns them.
func (s *FileBuffer) Read(path string, limit uintptr) (string, syscall.Errno) {
	file := sys.Open(path, syscall.O_RDONLY)
	if file < 0 {
		return "", syscall.Errno(-file)
	}
	text, err := s.Take(file, limit)
	file.Close()
	return text, err
}

// Take is Read for the rest of an open file.
func (s *FileBuffer) Take(file sys.FD, limit uintptr) (string, syscall.Errno) {
	const step = 64 << 10
	start, n := s.used, sys.Result(1)
	for n > 0 {
		if s.used-start > limit || !s.area.Grow(textBase, s.used+step) {
			n = sys.Failure(syscall.EFBIG)
		} else if n = sys.Call(syscall.SYS_READ, uintptr(file), uintptr(textBase)+s.used, step); n > 0 {
			s.used += uintptr(n)
		}
	}
	return sys.String(textBase.Plus(start), s.used-start), syscall.Errno(-n)
}

// Drop frees the text that Read or Take last returned.
func (s *FileBuffer) Drop(text string) { s.used -= uintptr(len(text)) }
