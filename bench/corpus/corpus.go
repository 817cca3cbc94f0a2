// Package corpus tries hoist on many programs at once.
//
// It takes a manifest, whose cases it runs natively and translated, or a folder, whose ELF files it
// translates and verifies. It gives a Report, which can be judged against an earlier one.
package corpus

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// Config says what to try and how.
type Config struct {
	Hoist   string   // the executable under test
	Flags   []string // its translation flags
	Jobs    int
	Timeout time.Duration // for each process, unless a case has its own
	Shard   Shard
	Tag     string // if not empty, selects the cases of a manifest that have it
	// Baseline, if not nil, holds earlier results that must not get worse.
	Baseline *Report
	// Progress, if not nil, is told of each result, one at a time.
	Progress func(done, total int, latest Result)
}

// A task produces one Result.
type task struct {
	name string
	tags []string
	run  func(context.Context) Result
}

// Run tries everything in a manifest or under a folder. A failure of one entry is a Result, not an error.
func Run(ctx context.Context, path string, config Config) (*Report, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	list := config.manifestTasks
	if info.IsDir() {
		list = config.folderTasks
	}
	all, err := list(path)
	if err != nil {
		return nil, err
	}
	tasks := slices.DeleteFunc(slices.Clone(all), func(t task) bool { return config.Tag != "" && !slices.Contains(t.tags, config.Tag) })
	if len(tasks) == 0 {
		return nil, fmt.Errorf("%s holds nothing to try", path)
	}
	tasks = slices.DeleteFunc(tasks, func(t task) bool { return !config.Shard.has(t.name) })
	report := &Report{Corpus: path, Results: config.runAll(ctx, tasks)}
	if ctx.Err() != nil {
		return nil, errors.New("interrupted")
	}
	if config.Baseline != nil {
		report.judge(config.Baseline, func(name string) bool {
			return config.Shard.has(name) && !slices.ContainsFunc(all, func(t task) bool { return t.name == name })
		})
	}
	return report, nil
}

func (c Config) runAll(ctx context.Context, tasks []task) []Result {
	results := make([]Result, len(tasks))
	var group errgroup.Group
	var lock sync.Mutex
	done := 0
	group.SetLimit(max(c.Jobs, 1))
	for i, t := range tasks {
		group.Go(func() error {
			if ctx.Err() != nil {
				return nil
			}
			start := time.Now()
			results[i] = t.run(ctx)
			results[i].Name, results[i].Seconds = t.name, time.Since(start).Round(time.Millisecond).Seconds()
			lock.Lock()
			defer lock.Unlock()
			if done++; c.Progress != nil {
				c.Progress(done, len(tasks), results[i])
			}
			return nil
		})
	}
	group.Wait()
	return results
}

// A Shard is one of several disjoint parts of a corpus. The zero value is the whole.
type Shard struct{ Index, Count int }

// ParseShard reads "i/n", where i counts from 1.
func ParseShard(text string) (Shard, error) {
	left, right, _ := strings.Cut(text, "/")
	index, _ := strconv.Atoi(left)
	count, _ := strconv.Atoi(right)
	if index < 1 || index > count {
		return Shard{}, fmt.Errorf("the shard %q is not i/n with i from 1 to n", text)
	}
	return Shard{index - 1, count}, nil
}

// has goes by the name alone, so that an entry stays in its shard when others come and go.
func (s Shard) has(name string) bool {
	return s.Count == 0 || int(crc32.ChecksumIEEE([]byte(name)))%s.Count == s.Index
}
