package corpus

import (
	"context"
	"debug/elf"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"hoist/bench/process"
	"hoist/internal/launch"
	"hoist/internal/sys"
	"hoist/translate"
	"hoist/x86/image"
)

// SurveyCommand is the hidden command that prints Survey's result for one file as JSON. Each file
// gets a process of its own, so that a crash or a hang costs one result.
const SurveyCommand = "survey"

// folderTasks names each file once, however many links it has.
func (c Config) folderTasks(root string) (tasks []task, err error) {
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return nil, err
	}
	seen := map[[2]uint64]bool{}
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(root, path)
		var id [2]uint64
		wanted := false
		if err == nil && entry.Type().IsRegular() {
			id, wanted, err = identify(path)
		}
		if err != nil {
			tasks = append(tasks, task{name: name, run: func(context.Context) Result { return verdict(Refused, "%v", err) }})
		} else if wanted && !seen[id] {
			seen[id] = true
			tasks = append(tasks, task{name: name, run: func(ctx context.Context) Result { return c.surveyApart(ctx, path) }})
		}
		return nil
	})
	return tasks, err
}

// identify says which file a path leads to, and whether it is an x86-64 executable or shared library.
func identify(path string) (id [2]uint64, wanted bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return id, false, err
	}
	defer file.Close()
	var stat syscall.Stat_t
	fd := sys.FD(file.Fd())
	fd.Stat(&stat)
	return [2]uint64{stat.Dev, stat.Ino}, launch.IsLoadable(fd) && !isDebugFile(file), nil
}

// isDebugFile recognises what `objcopy --only-keep-debug` writes: headers with no code behind them.
func isDebugFile(file *os.File) bool {
	parsed, err := elf.NewFile(file)
	return err == nil && slices.ContainsFunc(parsed.Sections, func(s *elf.Section) bool {
		return s.Type == elf.SHT_NOBITS && (s.Name == ".text" || s.Name == ".dynamic")
	})
}

func (c Config) surveyApart(ctx context.Context, path string) (result Result) {
	outcome, err := process.Command{Timeout: c.Timeout}.Run(ctx, slices.Concat([]string{c.Hoist, SurveyCommand}, c.Flags, []string{"--", path})...)
	if err != nil {
		return verdict(Failed, "%v", err)
	}
	if outcome.Status != 0 || json.Unmarshal([]byte(outcome.Stdout), &result) != nil {
		return verdict(Failed, "exit status %d: %s", outcome.Status, outcome.Stderr)
	}
	return result
}

// Survey translates one file, verifies its plans and discards the output.
func Survey(path string, options translate.Options) Result {
	img, err := image.Open(path)
	if err != nil {
		return verdict(Failed, "%v", err)
	}
	role := translate.Program
	if img.IsLibrary() && !img.IsLoader() {
		role = translate.Library
	}
	options.Progress, options.Verify = nil, true
	translation, err := translate.Image(img, role, options)
	if err == nil {
		_, err = translation.WriteTo(io.Discard)
	}
	var refusal translate.Refusal
	if errors.As(err, &refusal) {
		return verdict(Refused, "%v", refusal)
	} else if err != nil {
		return verdict(Failed, "%v", err)
	}
	s := translation.Summary
	coverage := &Coverage{Functions: s.Functions, Bytes: s.Bytes, Accesses: s.Checks.Accesses, Checks: s.Checks.Placed}
	for _, gap := range s.Unchecked {
		coverage.addGap(gap.Reason, Gap{1, gap.Size})
	}
	return Result{Verdict: Passed, Coverage: coverage}
}
