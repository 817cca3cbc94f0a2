package rt

import (
	"syscall"

	"hoist/translate/rt/heap"
	"hoist/translate/rt/launch"
	"hoist/translate/rt/options"
	"hoist/translate/rt/stack"
	"hoist/translate/rt/sys"
)

// readOptions takes the options from the environment and then from `hoist run`, and applies them.
//
//go:noinline
func readOptions(env []sys.Addr) {
	o := &process.options
	o.Reset()
	if text, isSet := getenv(env, options.ASanVariable+"="); isSet {
		name, problem := o.ParseASan(sys.Keep(text))
		refuseOption(options.ASanVariable, name, problem)
	}
	if text, isSet := getenv(env, options.Variable+"="); isSet {
		name, problem := o.Parse(sys.Keep(text))
		refuseOption(options.Variable, name, problem)
	}
	o.Parse(process.settings[launch.Options])
	if standalone() && o.JSON {
		refuseOption(options.Variable, "format=json", "needs hoist itself; pass the report through hoist symbolize --format=json")
	}
	noColor, _ := getenv(env, "NO_COLOR=")
	if terminal, _ := getenv(env, "TERM="); o.Color == options.AutoColor && (noColor != "" || terminal == "dumb") {
		o.Color = options.NeverColor
	}
	if o.Directory == "" && (o.Log.Style != options.Stderr || len(o.Suppressions()) > 0) {
		if !sys.Call(syscall.SYS_GETCWD, sys.Ptr(&reporting.path), sys.MaxPath).Failed() {
			o.Directory = sys.Keep(sys.CString(sys.AddrOf(&reporting.path)))
		}
	}
	heap.Tuning.Quarantine, heap.Tuning.Redzone = o.Quarantine, o.Redzone
	stack.KeepFrames(int(o.Callers))
	loadSuppressions()
	if o.KeepGoing || o.Leaks != options.NoLeaks {
		keepStderr()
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
		message := sys.NewText(reporting.path[:])
		message.Name(name[:min(len(name), 100)])
		message.Add(" ", problem)
		giveUp(variable, message.String())
	}
}
