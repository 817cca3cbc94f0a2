package failure

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"hoist/internal/launch"
	"hoist/internal/options"
	"hoist/internal/sys"
	"hoist/rt/mem"
	"hoist/rt/self"
)

// An error in any process fails the run. The first process learns of it from a file in the cache,
// which survives exec, or else from memory that forks share, which needs no file permissions.
//
// Both hold records of four fields that end in NUL: the process's id, its program, the file that it
// reported to, and the report.
var family struct {
	shared  *sharedFailures // nil before the first fork
	creator uintptr         // the process that made that fork
}

type sharedFailures struct {
	failed      bool
	used, taken atomic.Uintptr
	records     [128 << 10]byte
}

// maxFailureLog bounds the file. Later errors still fail the run, but leave no record.
const maxFailureLog = 8 << 20

// ShareFailures maps the shared memory. It runs before a fork.
func ShareFailures() {
	if family.shared == nil {
		if at := mem.MapShared(unsafe.Sizeof(sharedFailures{})); at != 0 {
			family.shared, family.creator = sys.At[sharedFailures](at), sys.Pid()
		}
	}
}

func familyFailed() bool { return family.shared != nil && family.shared.failed }

// take returns the records that have been added since the last call.
func (s *sharedFailures) take() string {
	end := min(s.used.Load(), uintptr(len(s.records)))
	start := s.taken.Swap(end)
	return sys.String(sys.AddrOf(&s.records).Plus(start), end-start)
}

func (s *sharedFailures) add(parts []string, size uintptr) {
	s.failed = true
	if end := s.used.Add(size); end <= uintptr(len(s.records)) {
		rest := s.records[end-size:]
		for _, part := range parts {
			rest = rest[copy(rest, part):]
		}
	}
}

// IsRoot reports whether this is the process that `hoist run` became, or that a standalone program began as.
func IsRoot() bool {
	if self.Standalone() {
		return family.creator == sys.Pid()
	}
	pid, _ := sys.Digits(self.Process.Settings[launch.Root], 10)
	return pid == sys.Pid()
}

// appendFileID appends the device and inode of an open file.
func appendFileID(t *sys.Text, file sys.FD) {
	var stat syscall.Stat_t
	file.Stat(&stat)
	t.Hex(uintptr(stat.Dev))
	t.Hex(uintptr(stat.Ino))
}

// recordFailure fails the whole run, whatever becomes of this process's own status. The caller holds the reporting lock.
//
//go:noinline
func recordFailure(reportedTo sys.FD, text string) {
	if IsRoot() {
		// It may still call exec, and the new program must fail the run too.
		if !logFailure(nil) && family.shared != nil {
			family.shared.failed = true
		}
		return
	}
	head := sys.NewText(reporting.path[:])
	head.Decimal(sys.Pid())
	program := self.Process.Settings[launch.Program]
	head.Add("\x00", program[:min(len(program), sys.MaxPath/2)], "\x00")
	appendFileID(&head, reportedTo)
	head.Add("\x00")
	record := [...]string{head.String(), text, "\x00"}
	if !logFailure(record[:]) && family.shared != nil {
		family.shared.add(record[:], uintptr(len(record[0])+len(text)+1))
	}
}

// logFailure appends the parts to the file at once, and reports whether it has made the file.
func logFailure(parts []string) bool {
	if self.Standalone() {
		return false
	}
	// The cache may have been cleared since the run began.
	sys.Call(syscall.SYS_MKDIR, sys.Path(self.Process.Settings[launch.Cache]), 0o700)
	log := sys.Open(self.Process.Settings[launch.FailureLog], syscall.O_WRONLY|syscall.O_CREAT|syscall.O_APPEND)
	if log < 0 {
		return false
	}
	if len(parts) > 0 && log.Size() < maxFailureLog && sys.FilesMayGrow() {
		sys.Call(syscall.SYS_WRITEV, uintptr(log), sys.Ptr(&parts[0]), uintptr(len(parts))) // a string is an iovec
	}
	log.Close()
	return true
}

// PassOnFailure copies the shared memory's records to the file, before the process that mapped it exits or calls exec.
func PassOnFailure() {
	if familyFailed() && family.creator == sys.Pid() {
		logFailure([]string{family.shared.take()})
	}
}

// finalStatus turns success into failure if any process of the run has reported an error.
func finalStatus(status uintptr) uintptr {
	if !IsRoot() {
		PassOnFailure()
		return status
	}
	showFailures()
	logged := !self.Standalone() && sys.Call(syscall.SYS_UNLINK, sys.Path(self.Process.Settings[launch.FailureLog])) == 0
	if (logged || familyFailed()) && status&0xff == 0 {
		return self.Process.Options.ExitCode
	}
	return status
}

// BeforeStderrCloses shows the failures so far, since many programs close standard error before they exit.
func BeforeStderrCloses() {
	if IsRoot() {
		mask := sys.SetMask(sys.AllSignals)
		reporting.lock.Lock()
		showFailures()
		reporting.lock.Unlock()
		sys.SetMask(mask)
	}
}

// showFailures prints and removes the records so far. The caller holds the reporting lock.
func showFailures() {
	if familyFailed() {
		showRecords(family.shared.take())
	}
	if log := self.Process.Settings[launch.FailureLog]; !self.Standalone() {
		records, _ := reporting.files.Read(log, 2*maxFailureLog)
		if records != "" {
			sys.Call(syscall.SYS_TRUNCATE, sys.Path(log), 0)
			showRecords(records)
		}
		reporting.files.Drop(records)
	}
}

// showRecords names the children that fail the run, and repeats the reports that the user has not seen.
//
//go:noinline
func showRecords(records string) {
	if records == "" || self.Process.Options.ExitCode == 0 {
		return
	}
	var buf [40]byte
	text, own, out := layout(), sys.NewText(buf[:]), openOutput()
	appendFileID(&own, out.to)
	logStyle := self.Process.Options.Log.Style
	for previous := uintptr(0); records != ""; {
		var field [4]string
		for i := range field {
			field[i], records, _ = sys.Cut(records, 0)
		}
		pid, _ := sys.Digits(field[0], 10)
		if pid == 0 {
			continue
		}
		repeats := field[2] != own.String() && logStyle != options.Pattern && logStyle != options.Prefix
		if pid != previous && self.Process.Options.Format == options.Text {
			text.FailedChild(sys.Pid(), pid, field[1], repeats)
		}
		if previous = pid; repeats {
			text.Add(field[3])
		}
		out.write(text.Text)
	}
	out.close()
}
