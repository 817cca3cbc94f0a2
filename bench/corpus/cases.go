package corpus

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hoist/bench/process"
)

func (c Config) manifestTasks(path string) (tasks []task, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	cases, err := parseManifest(path, string(text))
	for _, test := range cases {
		tasks = append(tasks, task{test.name, test.tags, func(ctx context.Context) Result { return c.runCase(ctx, test, folder) }})
	}
	return tasks, err
}

// runCase gives both runs an empty working folder of the same name, so that paths in their output agree.
func (c Config) runCase(ctx context.Context, test testCase, manifestFolder string) Result {
	parent, err := os.MkdirTemp("", "hoist-corpus")
	if err != nil {
		return verdict(Broken, "%v", err)
	}
	defer os.RemoveAll(parent)
	command := process.Command{
		Dir:     filepath.Join(parent, "work"),
		Env:     []string{"CORPUS=" + manifestFolder},
		Timeout: cmp.Or(test.timeout, c.Timeout),
	}
	run := func(prefix ...string) (process.Outcome, error) {
		defer os.RemoveAll(command.Dir)
		if err := os.Mkdir(command.Dir, 0o777); err != nil {
			return process.Outcome{}, err
		}
		return command.Run(ctx, append(prefix, "/bin/sh", "-ec", test.script)...)
	}
	native, err := run()
	if err != nil {
		return verdict(Broken, "natively: %v", err)
	}
	if test.report == "" && native.Status != test.status {
		return verdict(Broken, "natively: exit status %d, want %d\n%s", native.Status, test.status, native.Stderr)
	}
	translated, err := run(slices.Concat([]string{c.Hoist, "run"}, c.Flags)...)
	if err != nil {
		return verdict(Failed, "%v", err)
	}
	return compare(test, native, translated)
}

var (
	reportSummary = regexp.MustCompile(`(?m)^SUMMARY: hoist: (\S+).*`)
	notice        = regexp.MustCompile(`(?m)^hoist: .*not checked: .*\n`)
)

func compare(test testCase, native, translated process.Outcome) Result {
	summary := reportSummary.FindStringSubmatch(translated.Stderr)
	notices := strings.Join(notice.FindAllString(translated.Stderr, -1), "")
	stderr := notice.ReplaceAllString(translated.Stderr, "")
	switch {
	case summary != nil && summary[1] != test.report:
		return verdict(Reported, "%s\n%s", summary[0], stderr)
	case summary != nil && translated.Status == 0:
		return verdict(Diverged, "exit status 0 after a report")
	case summary != nil:
		return Result{Verdict: Passed}
	case test.report != "":
		return verdict(Missed, "no report of %s\n%s", test.report, translated.Stderr)
	case translated.Status != native.Status:
		return verdict(Diverged, "exit status %d, natively %d\n%s", translated.Status, native.Status, translated.Stderr)
	case translated.Stdout != native.Stdout:
		return verdict(Diverged, "standard output %s", firstDifference(native.Stdout, translated.Stdout))
	case stderr != native.Stderr:
		return verdict(Diverged, "standard error %s", firstDifference(native.Stderr, stderr))
	case notices != "" && !test.mayBeUnchecked:
		return verdict(Unchecked, "%s", notices)
	}
	return Result{Verdict: Passed, Detail: strings.TrimSpace(notices)}
}

// firstDifference describes two texts that are not equal.
func firstDifference(native, translated string) string {
	want, got := strings.SplitAfter(native, "\n"), strings.SplitAfter(translated, "\n")
	line := 0
	for want[line] == got[line] {
		line++
	}
	return fmt.Sprintf("line %d is %.200q, natively %.200q", line+1, got[line], want[line])
}
