package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"hoist/translate"
	"hoist/translate/bundle"
)

func newTranslateCommand() *cobra.Command {
	profile := newProfile()
	var output string
	var libraries []string
	var verbose bool
	var afl aflFlags
	cmd := &cobra.Command{
		Use:   "translate PROG -o OUT",
		Short: "Write a self-checking program that runs without hoist",
		Long: "Translate writes the executable OUT, and its translated libraries in the folder OUT.hoist.\n" +
			"Keep the two together. It prints what was translated, and what was left unchecked and why.",
		Example: "  hoist translate ./prog -o prog.checked\n  hoist translate ./host --library plugins/a.so -o host.checked\n" +
			"  hoist translate --afl ./prog -o prog.afl",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := profile.options()
			if err != nil {
				return err
			}
			if !profile.flags.Changed("debug") {
				options.Debug = translate.QuickDWARF
			}
			fuzzing, err := afl.fuzzing(cmd.Flags())
			if err != nil {
				return err
			}
			members, err := bundle.Write(args[0], output, libraries, options, fuzzing)
			for _, m := range members {
				fmt.Fprintf(cmd.OutOrStdout(), "%s -> %s\n", printable(m.Source), printable(m.Output))
				printSummary(cmd.OutOrStdout(), m.Summary, verbose)
				printCoverage(cmd.OutOrStdout(), cmd.ErrOrStderr(), m)
			}
			return err
		},
	}
	cmd.Flags().AddFlagSet(profile.flags)
	cmd.Flags().StringVarP(&output, "output", "o", "", "the executable to write")
	cmd.Flags().StringArrayVar(&libraries, "library", nil, "also translate a library that the program opens with dlopen")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "list all the code that is left unchecked")
	afl.add(cmd.Flags())
	cobra.CheckErr(cmd.MarkFlagRequired("output"))
	return cmd
}

func printSummary(w io.Writer, s translate.Summary, verbose bool) {
	if s.Functions > 0 {
		fmt.Fprintf(w, "  translated %d functions (%d bytes)", s.Functions, s.Bytes)
		if s.Contracts > 0 {
			fmt.Fprintf(w, "; %d are string functions, checked at their calls", s.Contracts)
		}
		fmt.Fprintln(w)
		printCounts(w, "accesses", s.Checks)
		if s.Alignment.Accesses > 0 {
			printCounts(w, "must be aligned", s.Alignment)
		}
		if s.Invalidation.Accesses > 0 {
			printCounts(w, "may touch code", s.Invalidation)
		}
		if s.Variables != "" {
			printCounts(w, "may leave a variable", s.Bounds)
			fmt.Fprintf(w, "  variables are bounded by %s\n", s.Variables)
		}
	}
	if s.NoDWARF != "" {
		fmt.Fprintf(w, "  no source lines for gdb: %s\n", printable(s.NoDWARF))
	}
	for rest := s.Unchecked; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(g translate.Gap) bool { return g.Reason != rest[0].Reason })
		if n < 0 {
			n = len(rest)
		}
		printGaps(w, rest[:n], verbose)
		rest = rest[n:]
	}
}

func printCounts(w io.Writer, what string, c translate.CheckCounts) {
	fmt.Fprintf(w, "  %d %s: %d checks placed, %d removed (%d proved safe, %d covered by another)\n",
		c.Accesses, what, c.Placed, c.Removed(), c.Discharged, c.Covered)
}

// printGaps prints gaps that have one reason.
func printGaps(w io.Writer, gaps []translate.Gap, verbose bool) {
	const examples = 3
	var size uint64
	for _, gap := range gaps {
		size += gap.Size
	}
	fmt.Fprintf(w, "  unchecked: %s (%d places, %d bytes)\n", printable(gaps[0].Reason), len(gaps), size)
	for i, gap := range gaps {
		if i == examples && !verbose {
			fmt.Fprintf(w, "    and %d more; -v lists them\n", len(gaps)-i)
			break
		}
		fmt.Fprintf(w, "    %v %s\n", gap.Addr, printable(gap.Name))
	}
}
