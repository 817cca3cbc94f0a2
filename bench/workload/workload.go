// Package workload holds the programs that hoist is measured on. It takes a work folder and a
// scale, builds drivers and generates inputs there, and gives commands that are ready to run.
// Nothing is read from outside but Debian's packages, and the same scale gives the same work.
package workload

import (
	"strconv"
	"strings"

	"hoist/bench"
)

// A Set is a group of workloads that is reported together.
type Set string

// The sets. Changes to hoist are judged on Tuning; HeldOut shows whether they carry over.
const (
	Tuning  Set = "tuning"
	HeldOut Set = "held-out"
	Numeric Set = "numeric" // this set and the next two are outside the mean
	Special Set = "special"
	Heap    Set = "heap"
)

// Scale says how much work is done.
type Scale uint8

// The scales.
const (
	Small Scale = iota // hundredths of a second, for tests and for warming up
	Full               // about a third of a second
)

// A Workload is a program with work to do.
type Workload struct {
	Name string
	Set  Set
	// Package is the Debian package that has the program, or the driver's headers.
	Package string

	// line is the command line. In it, N stands for the size and @NAME for the path of a file: a
	// generated input of that size, or one of the programs folder.
	line   string
	sizes  [2]int  // by Scale
	driver *driver // if not nil, the program that line's words are given to
}

// InMean reports whether the workload counts towards the suite's means.
func (w Workload) InMean() bool { return w.Set == Tuning || w.Set == HeldOut }

// IsDriver reports whether the program is built from source here, rather than one of Debian's.
func (w Workload) IsDriver() bool { return w.driver != nil }

// WithDWARF returns the workload with its driver, if it has one, built with -g.
func (w Workload) WithDWARF() Workload {
	if w.IsDriver() {
		described := *w.driver
		described.described, w.driver = true, &described
	}
	return w
}

// Prepare makes whatever the workload needs and the folder lacks. If sanitized is set, that
// includes a driver's AddressSanitizer build.
func (w Workload) Prepare(folder Folder, scale Scale, sanitized bool) (s bench.Subject, err error) {
	s.Name = w.Name
	if s.Argv, err = w.argv(folder, scale); err != nil {
		return s, err
	}
	if s.WarmUp, err = w.argv(folder, Small); err != nil {
		return s, err
	}
	if sanitized && w.IsDriver() {
		s.Sanitized, err = folder.build(*w.driver, "-fsanitize=address")
	}
	return s, err
}

// AddMemorySanitized gives a driver's subject its MemorySanitizer build, unless that reports on the
// libraries, which are not rebuilt.
func (w Workload) AddMemorySanitized(folder Folder, s *bench.Subject) error {
	if !w.IsDriver() {
		return nil
	}
	program, err := folder.build(*w.driver, memorySanitizer)
	if err != nil {
		return err
	}
	if _, err := (bench.Command{Argv: append([]string{program}, s.WarmUp[1:]...)}).Succeed(); err == nil {
		s.MemorySanitized = program
	}
	return nil
}

func (w Workload) argv(folder Folder, scale Scale) (argv []string, err error) {
	size := w.sizes[scale]
	argv = strings.Fields(w.line)
	for i, word := range argv {
		switch {
		case word == "N" || strings.HasSuffix(word, "=N"):
			argv[i] = strings.TrimSuffix(word, "N") + strconv.Itoa(size)
		case word == compilerProper:
			argv[i], err = CompilerProper()
		case word[0] == '@':
			argv[i], err = folder.file(word[1:], size)
		}
		if err != nil {
			return nil, err
		}
	}
	if !w.IsDriver() {
		return argv, nil
	}
	program, err := folder.build(*w.driver)
	return append([]string{program}, argv...), err
}
