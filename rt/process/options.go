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
	o.Reset()
	if text, isSet := getenv(env, options.ASanVariable+"="); isSet {
		name, problem := o.ParseASan(mem.Keep(text))
		refuseOption(options.ASanVariable, name, problem)
	}
	if text, isSet := getenv(env, options.LSanVariable+"="); isSet {
		name, problem := o.ParseLSan(mem.Keep(text))
		refuseOption(options.LSanVariable, name, problem)
	}
	if text, isSet := getenv(env, options.Variable+"="); isSet {
		name, problem := o.Parse(mem.Keep(text))
		refuseOption(options.Variable, name, problem)
	}
	o.Parse(self.Process.Settings[launch.Options])
	if self.Standalone() && o.Format != options.Text {
		refuseOption(options.Variable, "format", "needs hoist itself; pass the report through hoist symbolize --format")
	}
	noColor, _ := getenv(env, "NO_COLOR=")
	if terminal, _ := getenv(env, "TERM="); o.Color == options.AutoColor && (noColor != "" || terminal == "dumb") {
		o.Color = options.NeverColor
	}
	if o.Directory == "" && (o.Log.Style != options.Stderr || len(o.Suppressions()) > 0) {
		var buf [sys.MaxPath]byte
		if !sys.Call(syscall.SYS_GETCWD, sys.Ptr(&buf), sys.MaxPath).Failed() {
			o.Directory = mem.Keep(sys.CString(sys.AddrOf(&buf)))
		}
	}
	heap.Start(heap.Tuning{Quarantine: o.Quarantine, Redzone: o.Redzone})
	perturb, _ := getenv(env, "MALLOC_PERTURB_=")
	value, _ := sys.Number(perturb)
	alloc.Perturb(byte(value))
	stack.KeepFrames(int(o.Callers))
	failure.LoadSuppressions()
	if o.KeepGoing || o.Leaks != options.NoLeaks {
		failure.KeepStderr()
	}
}

// getenv reads no further into an entry than it matches, since most programs start with no options.
func getenv(env []sys.Addr, prefix string) (value string, isSet bool) {
	for _, entry := range env {
		n := 0
		for n < len(prefix) && *sys.At[byte](entry.Plus(uintptr(n))) == prefix[n] {
			n++
		}
		if n == len(prefix) {
			return sys.CString(entry.Plus(uintptr(n))), true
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
