// Package replay runs one program on a folder of inputs, such as a fuzzer's crashes, and groups the errors.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"hoist/abi"
	"hoist/bench/process"
	"hoist/internal/options"
	"hoist/report"
	"hoist/translate/symbolize"
)

// Placeholder stands for the input's path in a command, as it does for AFL++. Without one, the input is standard input.
const Placeholder = "@@"

// Config says how to run.
type Config struct {
	Command []string // runs the program checked
	Jobs    int
	Timeout time.Duration // of each input
}

// A Group is the inputs that end in the same kind of error at the same place.
type Group struct {
	Kind     string
	Report   *report.Report // of the smallest input; nil after a signal with no report, or a timeout
	Inputs   int
	Smallest Input
}

// An Input is a file.
type Input struct {
	Path string
	Size int64
}

// A Result holds the groups, the largest first.
type Result struct {
	Inputs, Clean int
	Groups        []Group
}

// An ending is what became of one input.
type ending struct {
	log  string
	kind string // if it has failed with no report
}

// Run replays every input under a folder.
func Run(ctx context.Context, folder string, config Config) (*Result, error) {
	inputs, err := list(folder)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "hoist-replay")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	endings := make([]ending, len(inputs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(config.Jobs, 1))
	for i, input := range inputs {
		group.Go(func() (err error) {
			endings[i], err = config.try(ctx, input.Path, filepath.Join(scratch, fmt.Sprint(i)))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return gather(inputs, endings)
}

// list returns the inputs, the smallest first. It passes over hidden files, and the note that AFL++ leaves among its crashes.
func list(folder string) (inputs []Input, err error) {
	err = filepath.WalkDir(folder+"/", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == folder+"/" {
			return err
		}
		isHidden := strings.HasPrefix(entry.Name(), ".")
		if isHidden && entry.IsDir() {
			return fs.SkipDir
		}
		isNote := entry.Name() == "README.txt" && strings.HasPrefix(filepath.Base(filepath.Dir(path)), "crashes")
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !isHidden && !isNote {
			inputs = append(inputs, Input{path, info.Size()})
		}
		return nil
	})
	if err == nil && len(inputs) == 0 {
		err = fmt.Errorf("%s holds no inputs", folder)
	}
	slices.SortStableFunc(inputs, func(a, b Input) int { return cmp.Compare(a.Size, b.Size) })
	return inputs, err
}

func (c *Config) try(ctx context.Context, input, log string) (ending, error) {
	command := process.Command{Timeout: c.Timeout, Stdin: input, Env: []string{
		abi.ReplayVariable + "=" + input,
		options.Own.Variable() + "=" + os.Getenv(options.Own.Variable()) + ":format=text:symbolize=0:log_file='" + log + "'",
	}}
	argv := slices.Clone(c.Command)
	for i := range argv {
		if strings.Contains(argv[i], Placeholder) {
			argv[i], command.Stdin = strings.ReplaceAll(argv[i], Placeholder, input), ""
		}
	}
	outcome, err := command.Run(ctx, argv...)
	text, _ := os.ReadFile(log)
	end := ending{log: string(text)}
	const signalled = 128
	switch _, timedOut := errors.AsType[process.TimeoutError](err); {
	case timedOut:
		end.kind = "timeout"
	case err != nil:
		return end, err
	case outcome.Status >= abi.OwnFailure && outcome.Status < signalled && strings.HasPrefix(outcome.Stderr, "hoist: "):
		return end, errors.New(strings.TrimSpace(strings.TrimPrefix(outcome.Stderr, "hoist: ")))
	case outcome.Status > signalled:
		end.kind = unix.SignalName(unix.Signal(outcome.Status - signalled))
	}
	return end, nil
}

func gather(inputs []Input, endings []ending) (*Result, error) {
	s := symbolize.New(symbolize.DebugDir)
	defer s.Close()
	result, groups := &Result{Inputs: len(inputs)}, map[string]int{}
	for i, end := range endings {
		var found []Group
		if err := s.Reports(strings.NewReader(end.log), func(r *report.Report) error {
			if !r.Kind.Is(report.Warning) {
				found = append(found, Group{Kind: r.Kind.String(), Report: r})
			}
			return nil
		}); err != nil {
			return nil, err
		}
		if len(found) == 0 && end.kind != "" {
			found = []Group{{Kind: end.kind}}
		} else if len(found) == 0 {
			result.Clean++
		}
		counted := map[string]bool{}
		for _, g := range found {
			key := g.key()
			if _, exists := groups[key]; !exists {
				g.Smallest = inputs[i]
				groups[key], result.Groups = len(result.Groups), append(result.Groups, g)
			}
			if !counted[key] {
				counted[key] = true
				result.Groups[groups[key]].Inputs++
			}
		}
	}
	slices.SortStableFunc(result.Groups, func(a, b Group) int { return cmp.Compare(b.Inputs, a.Inputs) })
	return result, nil
}

// Frames returns the innermost frames, by which errors of one kind are told apart.
func (g *Group) Frames() []report.Frame {
	const significant = 4
	if g.Report == nil {
		return nil
	}
	return g.Report.Stack[:min(len(g.Report.Stack), significant)]
}

func (g *Group) key() string {
	key := g.Kind
	for _, f := range g.Frames() {
		key += fmt.Sprintf("\x00%s+%x", f.Module, f.Offset)
	}
	return key
}
