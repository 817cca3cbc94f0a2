// Command systems runs hoist's faulty and clean cases under other C libraries. It takes the names
// of systems, or none for all, and prints each wrong result. See docs/systems.md.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hoist/bench/process"
)

func main() {
	userCache, _ := os.UserCacheDir()
	cache := flag.String("cache", filepath.Join(userCache, "hoist-systems"), "the `folder` that keeps the downloads")
	only := flag.String("run", "", "run only the builds that match this `regexp`, such as 'errors.c static'")
	levels := flag.String("opt", strings.Join(allLevels, ","), "the `levels` of optimisation")
	work := flag.String("work", "", "leave hoist and the programs in this `folder`")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "usage: systems [flags] [SYSTEM...]\nsystems: %s\n", strings.Join(systemNames(), " "))
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := run(flag.Args(), *cache, *work, *only, strings.Split(*levels, ",")); err != nil {
		fmt.Fprintln(os.Stderr, "systems:", err)
		os.Exit(1)
	}
}

func run(names []string, cache, work, only string, levels []string) (err error) {
	for _, name := range names {
		if !slices.Contains(systemNames(), name) {
			return fmt.Errorf("no system is called %s; there are %s", name, strings.Join(systemNames(), ", "))
		}
	}
	if work == "" {
		if work, err = os.MkdirTemp("", "hoist-systems"); err != nil {
			return err
		}
		defer os.RemoveAll(work)
	}
	m := &matrix{levels: levels}
	if m.only, err = regexp.Compile(only); err != nil {
		return err
	}
	if m.work, err = filepath.Abs(work); err != nil {
		return err
	}
	if cache, err = filepath.Abs(cache); err != nil {
		return err
	}
	m.hoist = filepath.Join(m.work, "hoist")
	m.env = []string{"HOIST_CACHE=" + filepath.Join(m.work, "cache")}
	if _, err := (process.Command{}).Output("go", "build", "-o", m.hoist, "hoist/cmd/hoist"); err != nil {
		return err
	}
	failed := false
	for _, s := range systems {
		if len(names) > 0 && !slices.Contains(names, s.name) {
			continue
		}
		tools, err := s.install(filepath.Join(cache, s.name))
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		result, err := m.run(s.name, tools)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		for _, failure := range result.failures {
			fmt.Println("FAIL", s.name, failure)
		}
		fmt.Printf("%s: %d results, %d wrong\n", s.name, result.count, len(result.failures))
		failed = failed || len(result.failures) > 0
	}
	if failed {
		return errors.New("some results are wrong")
	}
	return nil
}
