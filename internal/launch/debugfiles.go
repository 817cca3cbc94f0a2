package launch

import (
	"syscall"

	"hoist/internal/sys"
)

// DebugListPrefix stands before the name of an entry for the file that lists where its separate debug file may lie. Each
// item is the size of the file there, or 0, then a space, the path and a NUL. The original says which contents are
// its own, by a build id or a checksum, so the size is enough to tell that a file has come or gone.
const DebugListPrefix = "debug."

// AppendDebugList appends the path of that file.
func AppendDebugList(t *sys.Text, entry string) {
	name := sys.BaseName(entry)
	t.Add(entry[:len(entry)-len(name)], DebugListPrefix, name)
}

// DebugFileSize returns the size of the file at a NUL-terminated path, or 0.
func DebugFileSize(path string) uintptr {
	var stat syscall.Stat_t
	if sys.Call(syscall.SYS_STAT, sys.Path(path), sys.Ptr(&stat)).Failed() {
		return 0
	}
	return uintptr(stat.Size)
}

// hasSameDebugFiles reports whether the debug files are those that an entry was made with.
//
//go:noinline
func hasSameDebugFiles(entry string) bool {
	var buf [sys.MaxPath]byte
	name := sys.NewText(buf[:])
	entry, _, _ = sys.Cut(entry, 0)
	AppendDebugList(&name, entry)
	list := sys.Open(name.String(), syscall.O_RDONLY)
	if list < 0 {
		return true
	}
	rest := sys.String(sys.AddrOf(&buf), uintptr(len(list.ReadAt(buf[:], 0))))
	list.Close()
	for {
		item, after, isWhole := sys.Cut(rest, 0)
		if !isWhole {
			return true
		}
		if size, path := sys.Number(item); DebugFileSize(path[1:]) != size {
			return false
		}
		rest = after
	}
}
