package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"hoist/memcheck"
	"hoist/memcheck/verify"
	"hoist/memcheck/view"
	"hoist/translate"
)

func newPlanCommand() *cobra.Command {
	profile := newProfile()
	var function, page, lastPass string
	var asJSON, timed bool
	cmd := &cobra.Command{
		Use:   "plan BIN",
		Short: "Show which checks each access gets, and why the others were dropped",
		Long: "Plan lists the disassembly with the guards and the fate of each access, and then totals.\n" +
			"Bars mark the loops around an instruction, and '>' marks a loop's header.",
		Example: "  hoist plan ./prog --func main\n  hoist plan --verify --html libc.html /lib/x86_64-linux-gnu/libc.so.6",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := profile.options()
			if err != nil {
				return err
			}
			if passes := memcheck.PassNames(); lastPass != "" && !slices.Contains(passes, lastPass) {
				return fmt.Errorf("unknown pass %q: want one of %s", lastPass, strings.Join(passes, ", "))
			}
			if options.Checks.StopAfter = lastPass; timed {
				times := passTimes{total: map[string]time.Duration{}}
				options.Checks.Timer = times.add
				defer times.print(cmd.ErrOrStderr())
			}
			subject, err := newSubject(args[0], function, options)
			switch {
			case err != nil:
				return err
			case asJSON:
				return subject.WriteJSON(cmd.OutOrStdout())
			case cmd.Flags().Changed("html"):
				if err := refuseToReplace(args[0], page); err != nil {
					return err
				}
				return writeOutput(page, subject.WriteHTML)
			}
			return subject.WriteText(cmd.OutOrStdout())
		},
	}
	for _, name := range []string{"opt", "align", "verify", "no-bounds", "invalidation-checks", "undef-value-errors", "track-origins", "disable-pass", "allocator"} {
		cmd.Flags().AddFlag(profile.flags.Lookup(name))
	}
	cmd.Flags().StringVar(&function, "func", "", funcFlagUsage)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringVar(&page, "html", "", "write a self-contained page to this `file`")
	cmd.Flags().StringVar(&lastPass, "after", "", "show each plan as this `pass` leaves it")
	cmd.Flags().BoolVar(&timed, "time-passes", false, "print the time of each pass on standard error")
	cmd.MarkFlagsMutuallyExclusive("after", "verify")
	cmd.MarkFlagsMutuallyExclusive("json", "html")
	return cmd
}

// passTimes adds up the time of each pass over all functions.
type passTimes struct {
	sync.Mutex
	total map[string]time.Duration
}

func (t *passTimes) add(pass string, elapsed time.Duration) {
	t.Lock()
	defer t.Unlock()
	t.total[pass] += elapsed
}

func (t *passTimes) print(w io.Writer) {
	for _, pass := range memcheck.PassNames() {
		fmt.Fprintf(w, "%-14s%10.3f ms\n", pass, t.total[pass].Seconds()*1000)
	}
}

func newSubject(path, function string, options translate.Options) (*view.Subject, error) {
	prog, funcs, err := loadProgram(path, function)
	if err != nil {
		return nil, err
	}
	subject := &view.Subject{
		Program: prog, Funcs: funcs, Planner: translate.NewPlanner(prog, options),
		Title: printable(path), Name: displayName, Forms: options.Checks.StopAfter != "",
	}
	if options.Verify {
		subject.Check = verify.For(subject.Planner).Verify
	}
	return subject, nil
}
