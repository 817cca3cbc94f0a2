package translate

import (
	"bytes"
	"slices"

	"hoist/translate/emit"
	"hoist/x86"
	"hoist/x86/cfg"
)

const unknownGo = "not checked: its children, because it was built by a version of Go that hoist does not know"

func isGoCode(s cfg.Skipped) bool { return s.Reason == cfg.GoCode }

// hookGo finds the routines by which Go code, which is not translated, executes a child and exits.
func (j *job) hookGo() {
	for _, region := range j.Program.Skipped {
		if !isGoCode(region) {
			continue
		}
		text := j.img.Bytes(region.Range)
		if i := bytes.Index(text, []byte(emit.GoSyscallCode)); i >= 0 && emit.KnowsGoLayout(text) {
			j.GoSyscall = region.Start + x86.Addr(i)
		}
		if i := bytes.Index(text, []byte(emit.GoExitCode)); i >= 0 {
			j.GoExit = region.Start + x86.Addr(i)
		}
	}
}

func (j *job) hasUnknownGo() bool {
	return !j.options.NoChecks && slices.ContainsFunc(j.Program.Skipped, isGoCode) && (j.GoSyscall == 0 || j.GoExit == 0)
}
