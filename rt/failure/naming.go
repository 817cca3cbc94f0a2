package failure

import (
	"syscall"

	"hoist/internal/launch"
	"hoist/internal/options"
	"hoist/internal/suppress"
	"hoist/internal/sys"
	"hoist/rt/self"
	"hoist/rt/stack"
	"hoist/rt/tool"
)

// A naming gives frames their names, for suppressions. The zero value uses the modules' own symbols.
// After start, ask and fetch it also has the inlined functions and the names in debug files, which
// Valgrind's entries mention; stacks must then be named in the order in which they were asked for.
//
// The draft file holds fields that end in NUL. For each frame the request is a path, an address and a
// name, and the hoist command appends a count, the size of the access there, and then three names, a file
// and a line for each function there.
type naming struct {
	draft        sys.FD
	text, answer string
}

// named is guarded by the reporting lock.
var named struct {
	places [options.MaxCallers]stack.Location
	frames [4 * options.MaxCallers]suppress.Frame
}

func (n *naming) start() { n.draft = newDraft() }

func (n *naming) ask(trace stack.Trace) {
	if n.draft < 0 {
		return
	}
	text := sys.NewText(reporting.text[:])
	for _, at := range trace.Visible(named.places[:matchedFrames()]) {
		if at.Module != nil {
			appendQuestion(&text, at.Module.Path, uintptr(at.Addr), at.Function())
		}
	}
	n.draft.Write(text.String())
}

func appendQuestion(text *sys.Text, path string, addr uintptr, name string) {
	const longestName = 32 << 10
	text.Add(path, "\x00")
	text.Hex(addr)
	text.Add("\x00", name[:min(len(name), longestName)], "\x00")
}

func (n *naming) fetch() {
	asked := n.draft.Size()
	if asked == 0 {
		return
	}
	debugDir := sys.NewText(reporting.path[:])
	if debugDir.Add("--debug-dir="); self.Process.Options.Valgrind.DebugDir != "" {
		self.Process.Options.AppendPath(&debugDir, self.Process.Options.Valgrind.DebugDir)
	}
	argv := [...]sys.Addr{
		sys.StringAddr(self.Process.Settings[launch.Tool]), sys.StringAddr("symbolize\x00"), sys.StringAddr("--names\x00"),
		sys.StringAddr(debugDir.String()), 0,
	}
	tool.Symbolize(argv[:], n.draft, n.draft)
	sys.Call(syscall.SYS_LSEEK, uintptr(n.draft), asked, 0)
	n.text, _ = reporting.files.Take(n.draft, n.draft.Size())
	n.answer = n.text
}

func (n *naming) end() {
	reporting.files.Drop(n.text)
	n.draft.Close()
}

func (n *naming) field() (field string) {
	field, n.answer, _ = sys.Cut(n.answer, 0)
	return field
}

func (n *naming) number() uintptr {
	number, _ := sys.Digits(n.field(), 10)
	return number
}

// place starts on the answer about the next address. Without an answer it has no functions.
func (n *naming) place() (functions, accessSize uintptr) {
	functions = n.number()
	return functions, n.number()
}

// function takes the next function there.
func (n *naming) function(f *suppress.Frame) (line int) {
	f.Function = n.field()
	f.Alias = n.field()
	f.Demangled = n.field()
	f.File = n.field()
	return int(n.number())
}

// framesOf returns frames that last until the next call on any naming.
func (n *naming) framesOf(trace stack.Trace) []suppress.Frame {
	used := 0
	for _, at := range trace.Visible(named.places[:matchedFrames()]) {
		f, answered := suppress.Frame{Function: at.Function()}, uintptr(0)
		if at.Module != nil {
			f.Path, f.Object = at.Module.Path, at.Module.RealPath()
			answered, _ = n.place()
		}
		for range max(answered, 1) {
			if answered > 0 {
				n.function(&f)
			}
			if f.Function == "realloc" && used == 0 && (stack.Location{Module: at.Module, Addr: at.Addr - 1}).Function() == "realloc" {
				f.Alias = "malloc" // realloc of a null pointer, which the hook marks with an address past the entry
			}
			if used < len(named.frames) {
				named.frames[used] = f
				used++
			}
		}
	}
	return named.frames[:used]
}
