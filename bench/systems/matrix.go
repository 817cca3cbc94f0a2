package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"hoist/bench/process"
	"hoist/internal/parallel"
)

var allLevels = []string{"none", "local", "full"}

// A matrix runs each program, linked both ways, at each level of optimisation.
type matrix struct {
	hoist, work string
	env         []string
	levels      []string
	only        *regexp.Regexp
}

type result struct {
	count    int
	failures []string
}

// A trial is one build of a program, and what has come of it.
type trial struct {
	*matrix
	program
	result
	tools    toolchain
	static   bool
	testdata string
	dir      string
}

func (t *trial) String() string {
	if t.stripped {
		return filepath.Base(t.source) + " stripped"
	}
	if t.static {
		return filepath.Base(t.source) + " static"
	}
	return filepath.Base(t.source) + " dynamic"
}

func (m *matrix) run(name string, tools toolchain) (total result, err error) {
	command, err := (process.Command{}).Output("go", "list", "-f", "{{.Dir}}", "hoist/cmd/hoist")
	if err != nil {
		return total, err
	}
	var trials []*trial
	for _, p := range programs {
		for _, static := range []bool{false, true} {
			t := &trial{matrix: m, program: p, tools: tools, static: static, testdata: filepath.Join(strings.TrimSpace(command), "testdata")}
			t.dir = filepath.Join(m.work, name, strings.ReplaceAll(t.String(), " ", "-"))
			if m.only.MatchString(t.String()) && !(tools.isMusl && p.glibcOnly) && !(static && p.dynamicOnly) && (static || !p.stripped) {
				trials = append(trials, t)
			}
		}
	}
	parallel.For(len(trials), 1, func(int) func(int) {
		return func(i int) {
			if err := trials[i].judge(trials[i]); err != nil {
				trials[i].expect(false, "", "%v", err)
			}
		}
	})
	for _, t := range trials {
		total.count += t.count
		total.failures = append(total.failures, t.failures...)
	}
	return total, nil
}

func (t *trial) compiler(source string) []string {
	if strings.HasSuffix(source, ".cc") {
		return t.tools.cxx
	}
	return t.tools.c
}

// compile builds a file of testdata as name, in the trial's folder.
func (t *trial) compile(source, name string, flags ...string) (string, error) {
	path := filepath.Join(t.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", err
	}
	link := t.tools.dynamic
	if t.static {
		link = []string{"-static"}
	}
	if strings.HasSuffix(source, ".c") && !t.tools.isMusl {
		flags = append(flags, "-fexceptions") // for cleanups to run as cancellation unwinds
	}
	_, err := (process.Command{}).Output(slices.Concat(t.compiler(source), []string{"-w", "-pthread", "-o", path, filepath.Join(t.testdata, source)},
		flags, link, []string{"-ldl", "-lm", "-lrt"})...)
	return path, err
}

// build compiles the trial's program.
func (t *trial) build(flags ...string) (string, error) {
	return t.compile(t.source, "program", append(strings.Fields(t.flags), flags...)...)
}

// casesOf returns the names that a program prints when it is given no argument.
func casesOf(path string) ([]string, error) {
	list, err := (process.Command{}).Output(path)
	if err == nil && list == "" {
		err = fmt.Errorf("%s has no cases", path)
	}
	return strings.Fields(list), err
}

func (t *trial) native(argv ...string) process.Outcome { return t.runWith(nil, argv...) }

func (t *trial) checked(level string, argv ...string) process.Outcome {
	return t.native(append([]string{t.hoist, "run", "--opt=" + level, "--symbolize=no"}, argv...)...)
}

func (t *trial) runWith(env []string, argv ...string) process.Outcome {
	outcome, err := process.Command{Dir: t.dir, Env: slices.Concat(t.env, env), Timeout: time.Minute}.Run(context.Background(), argv...)
	if err != nil {
		outcome.Status, outcome.Stderr = -1, err.Error()+"\n"+outcome.Stderr
	}
	return outcome
}

// expect counts a result, and explains it if it is wrong.
func (t *trial) expect(right bool, what, format string, args ...any) {
	if t.count++; !right {
		t.failures = append(t.failures, fmt.Sprintf("%v %s: %s", t, what, fmt.Sprintf(format, args...)))
	}
}

// show gives the start of an outcome, on indented lines.
func show(o process.Outcome) string {
	const most = 8
	lines := strings.Split(strings.TrimSpace(o.Stderr+o.Stdout), "\n")
	return strings.TrimSpace(fmt.Sprintf("status %d\n\t%s", o.Status, strings.Join(lines[:min(len(lines), most)], "\n\t")))
}
