package valgrind

import (
	"syscall"

	"hoist/internal/sys"
	"hoist/report"
)

// This file writes what a log says as the process ends, in that order.

// A Death is the end of a process by a signal.
type Death struct {
	Signal  syscall.Signal
	Code    int32 // the signal's si_code
	Address sys.Addr
	Thread  report.Thread
	Stack   []report.Frame
}

var signalNames = [...]string{
	"", "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM",
	"STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
}

var causes = [...]struct {
	signal syscall.Signal
	code   int32
	words  string
}{
	{syscall.SIGSEGV, 1, "Access not within mapped region"},
	{syscall.SIGSEGV, 2, "Bad permissions for mapped region"},
	{syscall.SIGSEGV, 128, "General Protection Fault"},
	{syscall.SIGILL, 2, "Illegal opcode"},
	{syscall.SIGFPE, 1, "Integer divide by zero"},
	{syscall.SIGFPE, 3, "FP divide by zero"},
	{syscall.SIGBUS, 1, "Invalid address alignment"},
	{syscall.SIGBUS, 2, "Non-existent physical address"},
}

func (d *Death) cause() string {
	for i := range causes {
		if c := &causes[i]; c.signal == d.Signal && c.code == d.Code {
			return c.words
		}
	}
	return ""
}

// Death appends the signal that ends the process.
func (l *Layout) Death(d *Death) {
	name, cause := signalNames[int(d.Signal)%len(signalNames)], d.cause()
	if l.XML {
		l.Add("<fatal_signal>\n")
		l.numberElement("  ", "tid", tid(d.Thread))
		l.numberElement("  ", "signo", uintptr(d.Signal))
		if l.Add("  <signame>SIG", name, "</signame>\n"); cause != "" {
			l.numberElement("  ", "sicode", uintptr(d.Code))
			l.element("  ", "event", cause)
			l.codeAddress("  <siaddr>", d.Address)
			l.Add("</siaddr>\n")
		}
		l.stack(d.Stack)
		l.Add("</fatal_signal>\n\n")
		return
	}
	l.Line()
	l.prefix("==")
	l.number("Process terminating with default action of signal ", uintptr(d.Signal))
	if l.Add(" (SIG", name, ")\n"); cause != "" {
		l.prefix("==")
		if l.Add(" ", cause); d.Code != 128 {
			l.codeAddress(" at address ", d.Address)
		}
		l.Add("\n")
	}
	l.stack(d.Stack)
}

// Finished marks the end of the program's own run.
func (l *Layout) Finished(quiet bool) {
	if l.XML {
		l.Add("\n")
		l.status("FINISHED")
	} else if !quiet {
		l.Line()
	}
}

// Descriptors heads the list of open files.
func (l *Layout) Descriptors(open, standard uintptr) {
	l.prefix("==")
	l.number("FILE DESCRIPTORS: ", open)
	l.number(" open (", standard)
	l.Add(" std) at exit.\n")
}

// Descriptor appends an open file, and the stack that opened it unless it was inherited.
func (l *Layout) Descriptor(fd sys.FD, path string, opener []report.Frame) {
	l.prefix("==")
	l.number("Open file descriptor ", uintptr(fd))
	if l.Add(":"); path != "" {
		l.Add(" ")
		l.Name(path)
	}
	if l.Add("\n"); len(opener) == 0 {
		l.Line("   <inherited from parent>")
	}
	l.stack(opener)
	l.Line()
}

func (l *Layout) total(label string, t report.Total) {
	l.prefix("==")
	l.Add(label)
	l.amount(": ", t.Bytes)
	l.amount(" bytes in ", t.Blocks)
	l.Add(" blocks\n")
}

// HeapSummary appends what is in use, of all that was ever allocated.
func (l *Layout) HeapSummary(inUse, allocated report.Total) {
	l.Line("HEAP SUMMARY:")
	l.total("    in use at exit", inUse)
	l.prefix("==")
	l.amount("  total heap usage: ", allocated.Blocks)
	l.amount(" allocs, ", allocated.Blocks-min(inUse.Blocks, allocated.Blocks))
	l.amount(" frees, ", allocated.Bytes)
	l.Add(" bytes allocated\n")
	l.Line()
}

// NoLeakCheck stands in for the leak summary that was not asked for.
func (l *Layout) NoLeakCheck() {
	l.Line("For a detailed leak analysis, rerun with: --leak-check=full")
	l.Line()
}

// LeakSummary appends the totals of every kind. listed says that loss records of the shown kinds came before.
func (l *Layout) LeakSummary(totals *[report.LeakKindCount]report.Total, listed bool, shown report.LeakKinds) {
	var all report.Total
	for _, total := range totals {
		all.Add(total)
	}
	if all.Blocks == 0 {
		l.Line("All heap blocks were freed -- no leaks are possible")
		l.Line()
		return
	}
	l.Line("LEAK SUMMARY:")
	for kind := range report.LeakKindCount {
		l.total(kind.Label(), totals[kind])
	}
	switch reachable := totals[report.Reachable].Blocks > 0; {
	case !listed:
		if reachable || totals[report.Definite].Blocks+totals[report.Possible].Blocks > 0 {
			l.Line("Rerun with --leak-check=full to see details of leaked memory")
		}
	case reachable && !shown.Has(report.Reachable):
		l.Line("Reachable blocks (those to which a pointer was found) are not shown.")
		l.Line("To see them, rerun with: --leak-check=full --show-leak-kinds=all")
	}
	l.Line()
}

// Counts are the totals of a process's errors.
type Counts struct{ Errors, Contexts, Suppressed, SuppressedContexts uintptr }

// ErrorSummary appends the counts. With hint, it first says how to get the lists.
func (l *Layout) ErrorSummary(c *Counts, hint bool) {
	if hint {
		l.Line("For lists of detected and suppressed errors, rerun with: -s")
	}
	l.prefix("==")
	l.number("ERROR SUMMARY: ", c.Errors)
	l.number(" errors from ", c.Contexts)
	l.number(" contexts (suppressed: ", c.Suppressed)
	l.number(" from ", c.SuppressedContexts)
	l.Add(")\n")
}

// Context heads the repeat of an error in the list at the end.
func (l *Layout) Context(count, number, of uintptr) {
	l.Line()
	l.prefix("==")
	l.number("", count)
	l.number(" errors in context ", number)
	l.number(" of ", of)
	l.Add(":\n")
}

// ErrorCount appends to XML's errorcounts how often an error has happened.
func (l *Layout) ErrorCount(count, unique uintptr) {
	l.Add("  <pair>\n")
	l.numberElement("    ", "count", count)
	l.address("    <unique>", sys.Addr(unique))
	l.Add("</unique>\n  </pair>\n")
}

// UsedSuppression appends how many errors an entry has hidden. first says that it starts the list.
func (l *Layout) UsedSuppression(count uintptr, name, file string, line uintptr, first bool) {
	if l.XML {
		l.Add("  <pair>\n")
		l.numberElement("    ", "count", count)
		l.element("    ", "name", name)
		l.Add("  </pair>\n")
		return
	}
	if first {
		l.prefix("--")
		l.Add("\n")
	}
	l.prefix("--")
	l.Add("used_suppression: ")
	for width := uintptr(100000); width > max(count, 1); width /= 10 {
		l.Byte(' ')
	}
	l.Decimal(count)
	l.Add(" ")
	l.Name(name)
	l.Add(" ")
	l.Name(file)
	l.number(":", line)
	l.Add("\n")
}

// The tags around the lists that end a document.
const (
	BeginErrorCounts       = "<errorcounts>\n"
	EndErrorCounts         = "</errorcounts>\n\n"
	BeginSuppressionCounts = "<suppcounts>\n"
	EndSuppressionCounts   = "</suppcounts>\n"
	EndDocument            = "\n</valgrindoutput>\n\n"
)
