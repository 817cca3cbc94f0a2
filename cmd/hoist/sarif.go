package main

import (
	"io"
	"os"
	"strings"
	"syscall"

	"hoist/report"
	"hoist/report/sarif"
	"hoist/translate/symbolize"
)

func sarifResults(s *symbolize.Symbolizer, log io.Reader) (string, error) {
	var results []string
	err := s.Reports(log, func(r *report.Report) error {
		results = append(results, sarif.Result(r))
		return nil
	})
	return strings.Join(results, sarif.Separator), err
}

func sarifLog(results string) string { return sarif.Begin() + results + sarif.End }

// extendSARIF adds results to a log that is open for appending. Each process of a run may do so, and
// leaves a whole log. To anything but a file it writes a log of its own.
func extendSARIF(to *os.File, results string) error {
	if syscall.Flock(int(to.Fd()), syscall.LOCK_EX) == nil {
		defer syscall.Flock(int(to.Fd()), syscall.LOCK_UN)
	}
	info, err := to.Stat()
	if err != nil {
		return err
	}
	switch empty := int64(len(sarifLog(""))); {
	case !info.Mode().IsRegular() || info.Size() < empty:
		results = sarifLog(results)
	case results == "":
		return nil
	default:
		if err := to.Truncate(info.Size() - int64(len(sarif.End))); err != nil {
			return err
		}
		if results += sarif.End; info.Size() > empty {
			results = sarif.Separator + results
		}
	}
	_, err = to.WriteString(results)
	return err
}
