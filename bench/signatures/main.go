// Command signatures scores callconv on stripped binaries against their DWARF.
//
//	go run ./bench/signatures [-misses] [BINARY...]
//
// It takes binaries that hold DWARF, or whose debug packages are installed, and prints a Markdown
// table. Without arguments it builds and scores the corpus of docs/calls.md.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

func main() {
	listMisses := flag.Bool("misses", false, "list each mistake on standard error")
	flag.Parse()
	misses := io.Discard
	if *listMisses {
		misses = os.Stderr
	}
	if err := run(flag.Args(), os.Stdout, misses); err != nil {
		fmt.Fprintln(os.Stderr, "signatures:", err)
		os.Exit(1)
	}
}

func run(paths []string, out, misses io.Writer) error {
	if len(paths) == 0 {
		dir, err := os.MkdirTemp("", "signatures")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if paths, err = buildCorpus(dir); err != nil {
			return err
		}
	}
	fmt.Fprintln(out, "| binary | functions | assembly | clones | exact parameters | too many | right returns | direct calls | right arguments |")
	fmt.Fprintln(out, "|---|--:|--:|--:|--:|--:|--:|--:|--:|")
	var total score
	for _, path := range paths {
		s, err := scoreBinary(path, misses)
		if err != nil {
			return err
		}
		printRow(out, filepath.Base(path), s)
		total.add(s)
	}
	if len(paths) > 1 {
		printRow(out, "all", total)
	}
	return nil
}

func printRow(out io.Writer, name string, s score) {
	fmt.Fprintf(out, "| %s | %d | %d | %d | %.1f%% | %.1f%% | %.1f%% | %d | %.1f%% |\n", name, s.functions, s.assembly, s.clones,
		percent(s.exactParams, s.functions), percent(s.tooMany, s.functions), percent(s.rightResults, s.functions),
		s.calls, percent(s.rightCalls, s.calls))
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }
