package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/spf13/cobra"

	"hoist/bench"
	"hoist/translate/run"
)

// A benchRequest holds the flags of `hoist bench`.
type benchRequest struct {
	runs     int
	input    string
	variants []string
	count    bool
	profile  *profile // only for its flags on uninitialised values
}

func newBenchCommand() *cobra.Command {
	request := benchRequest{profile: newProfile()}
	cmd := &cobra.Command{
		Use:   "bench [flags] -- PROG [ARGS...]",
		Short: "Measure what checking costs a command",
		Long: "Bench runs a command many times: natively, at each --opt level, and under Valgrind if it is\n" +
			"installed. It prints the time, memory and checks of each, and exits with status 1 if any\n" +
			"ended differently from the native run or printed something else.",
		Example: "  hoist bench -- xz -c data.tar\n  hoist bench --input query.sql --variant full --variant strict -- sqlite3 shop.db",
		Args:    cobra.MinimumNArgs(1),
		RunE:    request.run,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.IntVarP(&request.runs, "runs", "n", 5, "timed runs of each variant; Valgrind gets one")
	flags.StringVar(&request.input, "input", "", "the `file` that each run gets as its standard input")
	flags.StringArrayVar(&request.variants, "variant", nil,
		"compare native with this `name` only (repeatable): none, local, full, no-checks, strict, invalidation, valgrind, or NAME=FLAGS for any flags of run")
	flags.BoolVar(&request.count, "count", true, "count the checks placed and executed, in one more run")
	flags.AddFlag(request.profile.flags.Lookup("undef-value-errors"))
	flags.AddFlag(request.profile.flags.Lookup("track-origins"))
	return cmd
}

func (r *benchRequest) run(cmd *cobra.Command, argv []string) error {
	variants, err := r.parseVariants()
	if err != nil {
		return err
	}
	if _, err := run.LookPath(argv[0]); err != nil {
		return err
	}
	runner := bench.Runner{Runs: r.runs, Progress: bench.StatusLine(os.Stderr)}
	if runner.Hoist, err = os.Executable(); err != nil {
		return err
	}
	result, err := runner.Compare(bench.Subject{Name: argv[0], Command: bench.Command{Argv: argv, Input: r.input}}, variants)
	if err != nil {
		return err
	}
	fmt.Fprint(cmd.OutOrStdout(), result.Table())
	if table := result.InvalidationTable(); table != nil {
		fmt.Fprint(cmd.OutOrStdout(), "\n", table)
	}
	if status := result.Series[0].Samples[0].Status; status != 0 {
		fmt.Fprintf(cmd.OutOrStdout(), "\nThe command exits with status %d natively.\n", status)
	}
	if result.OutputVaries {
		fmt.Fprintln(cmd.OutOrStdout(), "\nThe output varies between native runs, so only exit statuses were compared.")
	}
	if err := result.Faults(); err != nil {
		return finding{err}
	}
	return nil
}

func (r *benchRequest) parseVariants() ([]bench.Variant, error) {
	names := r.variants
	if names == nil {
		names = []string{"none", "local", "full"}
		if _, err := exec.LookPath("valgrind"); err == nil {
			names = append(names, bench.ValgrindName)
		}
	}
	for _, name := range []string{bench.SanitizerName, bench.MemorySanitizerName} {
		if slices.Contains(names, name) {
			return nil, fmt.Errorf("the variant %s needs a rebuild; time that program itself", name)
		}
	}
	variants, err := bench.ParseVariants(names)
	for i := range variants {
		variants[i] = variants[i].Tracking(r.profile.definedness())
		variants[i].Count = r.count
	}
	return variants, err
}
