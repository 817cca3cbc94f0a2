// Command suite measures hoist on the project's workloads and prints the results as Markdown.
// It installs the Debian packages that it lacks. Run it from anywhere in the module:
//
//	go run ./bench/suite -docs                                     everything; rewrites the docs' figures
//	go run ./bench/suite -docs -passes                             each pass's share
//	go run ./bench/suite -work W -workloads lua -variants full     one workload, in seconds once W is filled
//	go run ./bench/suite -work W -workloads lua -variants full -print   its command lines, for perf
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"hoist/bench"
	"hoist/bench/workload"
)

// The costs that are measured apart from the workloads, and chosen like them.
const (
	startCost       = "start"
	translationCost = "translation"
	toolsCost       = "tools"
)

// A config is what the flags ask for.
type config struct {
	work, hoist string
	workloads   []workload.Workload
	costs       []string
	// variants are for the workloads in the mean, heapVariants for the heap's patterns, and extraVariants for the others.
	variants, heapVariants, extraVariants []bench.Variant
	runs                                  int
	scale                                 workload.Scale
	passes, print, docs, dwarf            bool
}

func main() {
	c, err := parseFlags(os.Args[1:])
	if err == nil {
		err = c.run(os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "suite:", err)
		os.Exit(1)
	}
}

func parseFlags(args []string) (c config, err error) {
	flags := flag.NewFlagSet("suite", flag.ExitOnError)
	flags.StringVar(&c.work, "work", "", "keep drivers, inputs and translations in this `folder`")
	flags.StringVar(&c.hoist, "hoist", "", "measure this `binary`, not a new build")
	selection := flags.String("workloads", "", "a `list` of workloads, sets (tuning, held-out, numeric, special, heap) and costs (start, translation, tools); all if empty")
	variants := flags.String("variants", "", "a `list` of none, local, full, no-checks, strict, asan, valgrind, undefined, msan, valgrind-undefined and NAME=FLAGS; all the named ones but valgrind if empty")
	counted := flags.String("count", "", "a `list` of the variants whose checks are counted; none and full if -variants is empty")
	flags.IntVar(&c.runs, "runs", 3, "timed runs of each variant")
	small := flags.Bool("small", false, "do a hundredth of the work, to try the suite")
	flags.BoolVar(&c.dwarf, "g", false, "build the drivers with -g, not stripped")
	flags.BoolVar(&c.passes, "passes", false, "measure each pass's share, by turning it off")
	flags.BoolVar(&c.print, "print", false, "print the command lines and measure nothing")
	flags.BoolVar(&c.docs, "docs", false, "write the results into docs/performance.md and docs/performance.svg")
	if err := flags.Parse(args); err != nil {
		return c, err
	}
	if flags.NArg() > 0 {
		return c, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if !*small {
		c.scale = workload.Full
	}
	if c.passes {
		if *variants != "" || *counted != "" {
			return c, errors.New("-passes chooses its own variants")
		}
		c.variants, c.heapVariants, c.extraVariants = passVariants(), passVariants(), passVariants()
	} else if err := c.chooseVariants(list(*variants), list(*counted)); err != nil {
		return c, err
	}
	return c, c.chooseWorkloads(list(*selection))
}

func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

func (c *config) chooseVariants(names, counted []string) (err error) {
	isDefault := len(names) == 0
	if isDefault {
		names = []string{none, local, full, bench.NoChecksName, bench.StrictName, bench.SanitizerName,
			bench.UndefinedName, bench.MemorySanitizerName, bench.MemcheckName}
		counted = append(counted, none, full)
	}
	if c.variants, err = bench.ParseVariants(names); err != nil {
		return err
	}
	for _, name := range counted {
		i := slices.IndexFunc(c.variants, func(v bench.Variant) bool { return v.Name == name })
		if i < 0 {
			return fmt.Errorf("cannot count %q, which is not among the variants", name)
		}
		c.variants[i].Count = true
	}
	if c.heapVariants, c.extraVariants = c.variants, c.variants; isDefault {
		c.heapVariants, _ = bench.ParseVariants([]string{full})
		c.extraVariants, _ = bench.ParseVariants([]string{local, full})
	}
	return nil
}

func (c *config) chooseWorkloads(names []string) error {
	costs := []string{startCost, translationCost, toolsCost}
	known := slices.Clone(costs)
	for _, w := range workload.All() {
		if known = append(known, w.Name, string(w.Set)); c.dwarf {
			w = w.WithDWARF()
		}
		if len(names) == 0 && (w.InMean() || !c.passes) || slices.Contains(names, w.Name) || slices.Contains(names, string(w.Set)) {
			c.workloads = append(c.workloads, w)
		}
	}
	c.costs = slices.DeleteFunc(costs, func(cost string) bool { return c.passes || len(names) > 0 && !slices.Contains(names, cost) })
	for _, name := range names {
		if !slices.Contains(known, name) {
			slices.Sort(known)
			return fmt.Errorf("unknown workload %q: want one of %s", name, strings.Join(slices.Compact(known), ", "))
		}
	}
	return nil
}

func (c config) variantsOf(w workload.Workload) []bench.Variant {
	switch {
	case w.InMean():
		return c.variants
	case w.Set == workload.Heap:
		return c.heapVariants
	}
	return c.extraVariants
}

func (c config) run(out io.Writer) error {
	s, err := newSession(c)
	if err != nil {
		return err
	}
	defer s.close()
	if c.print {
		return s.printCommands(out)
	}
	r, err := s.measure()
	if err != nil {
		return err
	}
	region, text := resultsRegion, r.markdown()
	if c.passes {
		region, text = passesRegion, r.passesMarkdown()
	}
	fmt.Fprint(out, text)
	if c.docs {
		err = writeDocs(region, text, r)
	}
	return errors.Join(err, r.faults())
}
