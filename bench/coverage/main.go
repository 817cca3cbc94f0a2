// Command coverage measures how much of their time the benchmark's programs spend in translated
// code. It takes the path of hoist, samples each workload with perf, and prints a Markdown table.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"hoist/bench/workload"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: coverage HOIST")
		os.Exit(2)
	}
	if err := measureAll(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "coverage:", err)
		os.Exit(1)
	}
}

func measureAll(hoist string) error {
	dir, err := os.MkdirTemp("", "hoist-coverage")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	fmt.Println("| program | translated | on the way there | original | loader | share |\n|---|--:|--:|--:|--:|--:|")
	var total tally
	for _, w := range workload.All() {
		if !w.InMean() {
			continue
		}
		counts, err := measure(hoist, w, dir)
		if err != nil {
			return fmt.Errorf("%s: %w", w.Name, err)
		}
		printRow(w.Name, counts)
		for place, n := range counts {
			total[place] += n
		}
	}
	printRow("all", total)
	return nil
}

func printRow(name string, t tally) {
	fmt.Printf("| %s | %d | %d | %d | %d | %.3f%% |\n", name, t[translated], t[passage], t[original], t[loader], 100*t.share())
}

func measure(hoist string, w workload.Workload, dir string) (tally, error) {
	subject, err := w.Prepare(workload.Folder(dir), workload.Full, false)
	if err != nil {
		return tally{}, err
	}
	data := filepath.Join(dir, "perf.data")
	record := []string{"perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-c", "50000", "-o", data, hoist, "run"}
	var events []byte
	for _, argv := range [][]string{
		slices.Concat([]string{hoist, "run"}, subject.WarmUp),
		slices.Concat(record, subject.Argv),
		{"perf", "script", "-i", data, "--show-mmap-events", "-F", "ip"},
	} {
		if events, err = exec.Command(argv[0], argv[1:]...).Output(); err != nil {
			return tally{}, fmt.Errorf("%s: %w", strings.Join(argv, " "), err)
		}
	}
	return classify(string(events))
}
