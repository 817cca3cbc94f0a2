package launch

import (
	"syscall"

	"hoist/internal/sys"
)

// The kernel's limits on scripts.
const (
	maxScriptLine  = 256
	maxScriptDepth = 5
)

// A Target is the file that exec would really run for a path, after following `#!` lines.
type Target struct {
	File sys.FD // open for reading; the caller closes it
	Stat syscall.Stat_t
	Path string // NUL-terminated

	// Privileged files gain rights when they run, which a translation would not have.
	Privileged bool
	// Unreadable is set if Resolve has failed on a file that the kernel would execute.
	Unreadable bool

	words     [2*maxScriptDepth + 1]string
	wordCount int
	lines     [maxScriptDepth][2 * maxScriptLine]byte
}

// Leading returns the words that take the place of argv[0], if the path named a script.
func (t *Target) Leading() []string { return t.words[len(t.words)-t.wordCount:] }

func (t *Target) prepend(word string) {
	t.wordCount++
	t.words[len(t.words)-t.wordCount] = word
}

// Resolve finds the target of path, which is NUL-terminated. On failure Path names the file at fault.
func (t *Target) Resolve(path string) syscall.Errno {
	t.Path, t.wordCount, t.Unreadable = path, 0, false
	for depth := range maxScriptDepth {
		if err := t.open(); err != 0 {
			return err
		}
		line := t.lines[depth][:]
		head := t.File.ReadAt(line[:maxScriptLine-1], 0)
		interpreter, argument, isScript := parseScript(sys.String(sys.AddrOf(&line[0]), uintptr(len(head))))
		if !isScript {
			t.Privileged = t.changesRights()
			return 0
		}
		t.File.Close()
		if depth == 0 {
			t.prepend(path)
		}
		terminated := sys.NewText(line[maxScriptLine:])
		terminated.Add(interpreter, "\x00", argument)
		if argument != "" {
			t.prepend(terminated.String()[len(interpreter)+1:])
		}
		t.Path = terminated.String()[:len(interpreter)]
		t.prepend(t.Path)
	}
	return syscall.ELOOP
}

func (t *Target) changesRights() bool {
	user, group := uint32(sys.Call(syscall.SYS_GETEUID)), uint32(sys.Call(syscall.SYS_GETEGID))
	return t.Stat.Mode&syscall.S_ISUID != 0 && t.Stat.Uid != user || t.Stat.Mode&syscall.S_ISGID != 0 && t.Stat.Gid != group ||
		user != 0 && sys.Call(syscall.SYS_FGETXATTR, uintptr(t.File), sys.Path("security.capability\x00")) > 0
}

func (t *Target) open() syscall.Errno {
	const executable = 1
	if r := sys.Call(syscall.SYS_ACCESS, sys.Path(t.Path), executable); r.Failed() {
		return syscall.Errno(-r)
	}
	// Without O_NONBLOCK, a FIFO would wait for a writer.
	if t.File = sys.Open(t.Path, syscall.O_RDONLY|syscall.O_NONBLOCK); t.File < 0 {
		t.Unreadable = true
		return syscall.Errno(-t.File)
	}
	t.File.Stat(&t.Stat)
	switch t.Stat.Mode & syscall.S_IFMT {
	case syscall.S_IFREG:
		return 0
	case syscall.S_IFDIR:
		t.File.Close()
		return syscall.EISDIR
	}
	t.File.Close()
	return syscall.EACCES
}

// parseScript splits a `#!` line as the kernel does, into an interpreter and at most one argument.
func parseScript(head string) (interpreter, argument string, isScript bool) {
	line, isScript := sys.CutPrefix(head, "#!")
	if !isScript {
		return "", "", false
	}
	end := 0
	for end < len(line) && line[end] != '\n' && line[end] != 0 {
		end++
	}
	line = trimBlanks(line[:end])
	end = 0
	for end < len(line) && !isBlank(line[end]) {
		end++
	}
	return line[:end], trimBlanks(line[end:]), end > 0
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func trimBlanks(s string) string {
	for len(s) > 0 && isBlank(s[0]) {
		s = s[1:]
	}
	for len(s) > 0 && isBlank(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}
