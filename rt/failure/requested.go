package failure

import (
	"unsafe"

	"hoist/internal/options"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/leak"
	"hoist/rt/mem"
	"hoist/rt/self"
	"hoist/rt/stack"
	"hoist/rt/threads"
)

// This file serves the client requests that print: searches for leaks, and messages.

// A LeakChange says which groups a search lists and counts as errors.
type LeakChange uintptr

// The values, as memcheck.h numbers them.
const (
	AllLeaks LeakChange = iota
	AddedLeaks
	ChangedLeaks
)

func (c LeakChange) includes(g *leak.Group) bool {
	switch was := &g.Before; c {
	case AddedLeaks:
		return g.Bytes > was.Bytes || g.Blocks > was.Blocks || g.Indirect > was.Indirect
	case ChangedLeaks:
		return g.Total != was.Total || g.Indirect != was.Indirect
	}
	return true
}

// latest is what the last search found. The reporting lock guards it.
var latest struct {
	totals  [report.LeakKindCount]report.Total
	figures []earlierGroup // by stack; kept only once the program has asked for a search
	area    mem.Area
	wanted  bool
}

type earlierGroup [report.LeakKindCount]report.Before

// compareWithLatest gives groups the figures of the last search, and keeps theirs for the next.
func compareWithLatest(groups []leak.Group) {
	if !latest.wanted {
		return
	}
	stacks := uintptr(0)
	for i := range groups {
		g := &groups[i]
		if stacks = max(stacks, uintptr(g.Stack)+1); int(g.Stack) < len(latest.figures) {
			g.Before = latest.figures[g.Stack][g.Kind]
		}
	}
	clear(latest.figures)
	if latest.figures = nil; latest.area.GrowSparsely(mem.LeakHistoryBase, stacks*unsafe.Sizeof(earlierGroup{})) {
		latest.figures = sys.Slice[earlierGroup](mem.LeakHistoryBase, stacks)
		for i := range groups {
			g := &groups[i]
			latest.figures[g.Stack][g.Kind] = report.Before{Total: g.Total, Indirect: g.Indirect}
		}
	}
}

// LatestLeaks returns the totals of the last search.
func LatestLeaks() [report.LeakKindCount]report.Total { return latest.totals }

func whileReporting(do func()) {
	mask := sys.SetMask(sys.AllSignals)
	reporting.lock.Lock()
	do()
	reporting.lock.Unlock()
	sys.SetMask(mask)
}

// CheckLeaksNow searches while the program runs, whatever the options say of its end. The caller's
// stack is live from at.SP. A search that is not in full prints only totals, and finds no error.
func CheckLeaksNow(at stack.Frame, registers []uintptr, full bool, which LeakChange) {
	whileReporting(func() {
		latest.wanted = true
		mode, found := options.LeakSummary, false
		if full {
			mode = options.FullLeaks
		}
		var groups []leak.Group
		if asValgrind() {
			if groups, found = searchLeaks(at, registers, nil); found {
				showLeaks(groups, full, which)
			}
		} else if groups, found = findLeaks(at, registers, nil); found {
			printLeaks(groups, mode, which)
		}
		if !found {
			noticeNoLeakCheck()
		}
		leakSearch.Release()
	})
}

// message is guarded by the reporting lock.
var message struct {
	text    [64 << 10]byte
	unended bool // the last one has not ended its line
}

// PrintMessage prints the program's own words in the log, with its stack if that is wanted, and returns their length.
func PrintMessage(from stack.Frame, withStack bool, write func(*sys.Text)) (length uintptr) {
	whileReporting(func() {
		reporting.draft = sys.NewText(message.text[:])
		write(&reporting.draft)
		words := reporting.draft.String()
		var trace stack.Trace
		if withStack {
			trace = stack.Walk(reporting.stack[:], from)
		}
		if asValgrind() {
			showMessage(words, trace)
		} else {
			writeMessage(words, trace)
		}
		if length = uintptr(len(words)); length > 0 {
			message.unended = words[length-1] != '\n' && !withStack
		}
	})
	return length
}

func showMessage(words string, trace stack.Trace) {
	var names naming
	var frames []report.Frame
	if names.draft = -1; trace != nil {
		names.start()
		names.askStack(trace)
		names.fetch()
		frames = names.resolveStack(trace)
	}
	valgrindLayout().Message(words, message.unended, threadNumber(threads.OwnID()), frames)
	flushValgrind()
	names.end()
}

// writeMessage keeps a log of JSON or SARIF free of other text.
func writeMessage(words string, trace stack.Trace) {
	text := layout()
	text.Message(sys.Pid(), words, message.unended, describeStack(trace, &described.stacks[0]))
	out := output{to: duplicate(Stderr()), draft: -1}
	if self.Process.Options.Format == options.Text {
		out.close()
		if out = openLog(); trace != nil {
			out.draft = newDraft()
		}
	}
	out.write(text.Text)
	out.close()
}
