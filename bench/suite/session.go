package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"hoist/bench"
	"hoist/bench/workload"
)

// cacheVariable names the setting that tells hoist where its cache is.
const cacheVariable = "HOIST_CACHE"

// A session is one run of the suite, in a work folder.
type session struct {
	config
	runner    bench.Runner
	temporary bool // the work folder goes at the end
}

func newSession(c config) (s *session, err error) {
	s = &session{config: c, temporary: c.work == ""}
	if s.temporary && c.print {
		return nil, errors.New("-print needs -work, where the files that it names can stay")
	}
	if s.temporary {
		s.work, err = os.MkdirTemp("", "hoist-suite")
	} else if s.work, err = filepath.Abs(s.work); err == nil {
		err = os.MkdirAll(s.work, 0o700)
	}
	if err == nil {
		err = install(c.packages())
	}
	if err == nil && s.hoist == "" {
		s.hoist = filepath.Join(s.work, "hoist")
		err = buildHoist(s.hoist)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	s.runner = bench.Runner{Hoist: s.hoist, Runs: c.runs, Progress: bench.StatusLine(os.Stderr)}
	return s, nil
}

func (s *session) close() {
	if s.temporary {
		os.RemoveAll(s.work)
	}
}

// buildHoist leaves an unchanged binary untouched, since a new file would start a new cache.
func buildHoist(path string) error {
	fresh := path + ".new"
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", fresh, "hoist/cmd/hoist").CombinedOutput(); err != nil {
		return fmt.Errorf("building hoist: %w\n%s", err, out)
	}
	built, err := os.ReadFile(fresh)
	if err != nil {
		return err
	}
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, built) {
		return os.Remove(fresh)
	}
	return os.Rename(fresh, path)
}

// environment gives the runs a cache of their own, and a locale that is the same everywhere.
func (s *session) environment() []string {
	return []string{cacheVariable + "=" + filepath.Join(s.work, "cache"), "LC_ALL=C"}
}

func (s *session) prepare(w workload.Workload) (bench.Subject, error) {
	s.runner.Progress(w.Name + ": preparing")
	defer s.runner.Progress("")
	uses := func(tool bench.Tool) bool {
		return slices.ContainsFunc(s.variantsOf(w), func(v bench.Variant) bool { return v.Tool == tool })
	}
	subject, err := w.Prepare(workload.Folder(s.work), s.scale, uses(bench.Sanitizer))
	if err == nil && uses(bench.MemorySanitizer) {
		err = w.AddMemorySanitized(workload.Folder(s.work), &subject)
	}
	subject.Env = s.environment()
	return subject, err
}

func (s *session) printCommands(out io.Writer) error {
	for _, w := range s.workloads {
		subject, err := s.prepare(w)
		if err != nil {
			return err
		}
		for _, v := range s.variantsOf(w) {
			if subject.Supports(v) {
				fmt.Fprintf(out, "# %s, %s\nenv %v\n", w.Name, v.Name, subject.Under(v, s.hoist))
			}
		}
	}
	return nil
}

func (s *session) measure() (*results, error) {
	r := &results{machine: describeMachine(), runs: s.runs}
	for _, w := range s.workloads {
		subject, err := s.prepare(w)
		if err != nil {
			return nil, err
		}
		comparison, err := s.runner.Compare(subject, s.variantsOf(w))
		if err != nil {
			return nil, err
		}
		if native := comparison.Series[0].Samples[0]; native.Status != 0 || comparison.OutputVaries {
			return nil, fmt.Errorf("%s fails or varies natively (exit status %d)\n%s", w.Name, native.Status, native.Stderr)
		}
		r.rows = append(r.rows, row{w, comparison})
	}
	steps := map[string]func(*results) error{startCost: s.measureStart, translationCost: s.measureTranslation, toolsCost: s.measureTools}
	defer s.runner.Progress("")
	for _, cost := range s.costs {
		if err := steps[cost](r); err != nil {
			return nil, err
		}
	}
	return r, nil
}
