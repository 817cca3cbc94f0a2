// Command fuzzing runs afl-fuzz on real parsers, once on the stripped binary under hoist and once on a
// build by afl-clang-fast with AddressSanitizer. The two run at the same time, each on a core of its own.
// It prints a table in Markdown.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"hoist/bench/process"
)

type config struct {
	work, hoist, hoistFlags, targets, modes string
	duration                                time.Duration
}

func main() {
	cache, _ := os.UserCacheDir()
	var c config
	flag.StringVar(&c.work, "work", filepath.Join(cache, "hoist-fuzzing"), "the folder in which builds are kept")
	flag.StringVar(&c.hoist, "hoist", "", "the hoist command to measure (default: build this checkout's)")
	flag.StringVar(&c.hoistFlags, "flags", "", "more flags for hoist translate")
	flag.StringVar(&c.targets, "targets", "stb_image,rapidjson,libxml2,nlohmann,libyaml", "the parsers to fuzz")
	flag.StringVar(&c.modes, "modes", "fork,persistent", "the modes to fuzz them in")
	flag.DurationVar(&c.duration, "time", 20*time.Second, "how long to fuzz each parser in each mode; 0 only builds")
	flag.Parse()
	if err := c.run(); err != nil {
		fmt.Fprintln(os.Stderr, "fuzzing:", err)
		os.Exit(1)
	}
}

func (c *config) run() (err error) {
	if c.work, err = filepath.Abs(c.work); err != nil {
		return err
	}
	if c.hoist == "" {
		c.hoist = filepath.Join(c.work, "hoist")
		if _, err := (process.Command{}).Output("go", "build", "-o", c.hoist, "hoist/cmd/hoist"); err != nil {
			return err
		}
	}
	fmt.Println("| parser | mode | runs a second: hoist | ASan | ratio | edges: hoist | ASan | ratio | stability: hoist | ASan |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|")
	for name := range strings.SplitSeq(c.targets, ",") {
		i := slices.IndexFunc(targets, func(t target) bool { return t.name == name })
		if i < 0 {
			return fmt.Errorf("there is no target %q", name)
		}
		for mode := range strings.SplitSeq(c.modes, ",") {
			if err := c.compare(&targets[i], mode); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

// A result is what one fuzzer has achieved.
type result struct {
	rate, stability float64
	edges           int // of the compiled build
}

func (c *config) compare(t *target, mode string) error {
	if mode != "fork" && mode != "persistent" {
		return fmt.Errorf("there is no mode %q", mode)
	}
	dir := filepath.Join(c.work, t.name)
	if err := t.writeSeeds(filepath.Join(dir, "seeds")); err != nil {
		return err
	}
	built, translated, err := t.programs(dir, c.hoist, strings.Fields(c.hoistFlags), mode == "persistent")
	if err != nil || c.duration == 0 {
		return err
	}
	judge, err := t.compile(dir, asan, "asan-fork")
	if err != nil {
		return err
	}
	var results [2]result
	var group errgroup.Group
	for core, program := range []string{translated, built} {
		group.Go(func() (err error) {
			results[core], err = c.fuzz(dir, program, judge, core)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	ours, theirs := results[0], results[1]
	fmt.Printf("| %s | %s | %.0f | %.0f | %.2f | %d | %d | %.2f | %.1f%% | %.1f%% |\n", t.name, mode, ours.rate, theirs.rate, ours.rate/theirs.rate,
		ours.edges, theirs.edges, float64(ours.edges)/float64(theirs.edges), ours.stability, theirs.stability)
	return nil
}

// fuzz runs a fuzzer, and then counts the edges that its corpus covers in the program judge.
func (c *config) fuzz(dir, program, judge string, core int) (r result, err error) {
	findings := program + ".findings"
	if err := os.RemoveAll(findings); err != nil {
		return r, err
	}
	// The file that holds each input is in memory, so that no disk is measured.
	scratch, err := os.MkdirTemp("/dev/shm", "fuzzing")
	if err != nil {
		return r, err
	}
	defer os.RemoveAll(scratch)
	afl := process.Command{Dir: scratch, Env: []string{"AFL_NO_UI=1", "AFL_SKIP_CPUFREQ=1", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1", "AFL_TMPDIR=" + scratch}}
	if _, err := afl.Output("afl-fuzz", "-i", filepath.Join(dir, "seeds"), "-o", findings, "-s", "1", "-t", "50", "-b", strconv.Itoa(core),
		"-V", strconv.Itoa(int(c.duration.Seconds())), "--", program, "@@"); err != nil {
		return r, err
	}
	stats, err := os.ReadFile(filepath.Join(findings, "default", "fuzzer_stats"))
	if err != nil {
		return r, err
	}
	r.rate, r.stability = statistic(stats, "execs_per_sec"), statistic(stats, "stability")
	covered := filepath.Join(findings, "edges")
	_, failure := afl.Output("afl-showmap", "-C", "-t", "1000", "-i", filepath.Join(findings, "default", "queue"), "-o", covered, "--", judge, "@@")
	lines, err := os.ReadFile(covered) // the status is that of the last input, which may crash
	if err != nil {
		return r, errors.Join(err, failure)
	}
	r.edges = strings.Count(string(lines), "\n")
	return r, nil
}

func statistic(stats []byte, name string) (value float64) {
	if found := regexp.MustCompile(`(?m)^` + name + ` +: ([\d.]+)`).FindSubmatch(stats); found != nil {
		value, _ = strconv.ParseFloat(string(found[1]), 64)
	}
	return value
}
