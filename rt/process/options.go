package process

import (
	"syscall"

	"hoist/internal/launch"
	"hoist/internal/options"
	"hoist/internal/sys"
	"hoist/rt/alloc"
	"hoist/rt/failure"
	"hoist/rt/heap"
	"hoist/rt/mem"
	"hoist/rt/self"
	"hoist/rt/stack"
)

// readOptions takes the options from the environment and then from `hoist run`, and applies them.
//
//go:noinline
func readOptions(env []sys.Addr) {
	o := &self.Process.Options
	if o.ParseValgrinds(self.Process.Settings[launch.Options]) {
		env = nil // the variables are for other tools
	} else {
		o.Reset()
		for dialect := range options.Dialects {
			if text, isSet := getenv(env, dialect.Variable()); isSet {
				name, problem := o.ParseAs(dialect, mem.Keep(text))
				refuseOption(dialect.Variable(), name, problem)
			}
		}
		o.Parse(self.Process.Settings[launch.Options])
	}
	if self.Standalone() && o.Format != options.Text {
		refuseOption(options.Own.Variable(), "format", "needs hoist itself; pass the report through hoist symbolize --format")
	}
	noColor, _ := getenv(env, "NO_COLOR")
	if terminal, _ := getenv(env, "TERM"); o.Color == options.AutoColor && (noColor != "" || terminal == "dumb") {
		o.Color = options.NeverColor
	}
	if o.Directory == "" && (o.Log.Style != options.Stderr || len(o.Suppressions()) > 0) {
		var buf [sys.MaxPath]byte
		if !sys.Call(syscall.SYS_GETCWD, sys.Ptr(&buf), sys.MaxPath).Failed() {
			o.Directory = mem.Keep(sys.CString(sys.AddrOf(&buf)))
		}
	}
	heap.Start(heap.Tuning{Quarantine: o.Quarantine, Redzone: o.Redzone})
	perturb, _ := getenv(env, "MALLOC_PERTURB_")
	value, _ := sys.Number(perturb)
	alloc.Perturb(byte(value))
	stack.KeepFrames(int(o.Callers))
	failure.LoadSuppressions()
	if !o.Valgrind.On && (o.KeepGoing || o.Leaks != options.NoLeaks) {
		failure.KeepStderr()
	}
}

// getenv reads no further into an entry than it matches, since most programs start with no options.
func getenv(env []sys.Addr, name string) (value string, isSet bool) {
	for _, entry := range env {
		n := 0
		for n < len(name) && *sys.At[byte](entry.Plus(uintptr(n))) == name[n] {
			n++
		}
		if n == len(name) && *sys.At[byte](entry.Plus(uintptr(n))) == '=' {
			return sys.CString(entry.Plus(uintptr(n + 1))), true
		}
	}
	return "", false
}

func refuseOption(variable, name, problem string) {
	if problem != "" {
		var buf [256]byte
		message := sys.NewText(buf[:])
		message.Name(name[:min(len(name), 100)])
		message.Add(" ", problem)
		self.GiveUp(variable, message.String())
	}
}
