package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"hoist/bench/corpus"
)

type corpusFlags struct {
	profile                          *profile
	config                           corpus.Config
	shard, baseline, toJSON, toJUnit string
}

func newCorpusCommand() *cobra.Command {
	f := &corpusFlags{profile: newProfile()}
	cmd := &cobra.Command{
		Use:   "corpus MANIFEST|DIR",
		Short: "Compare many programs with their translations, or translate a whole folder",
		Long: "With a manifest, corpus runs each case natively and translated, and compares exit status, output and\n" +
			"the expected report. With a folder, it translates and verifies every ELF file under it.\n" +
			"It exits with status 1 if any entry fails.",
		Example: "  hoist corpus cases.txt --junit corpus.xml --shard 1/4\n  hoist corpus /usr/bin --json now.json --baseline before.json",
		Args:    cobra.ExactArgs(1),
		RunE:    f.run,
	}
	flags := cmd.Flags()
	flags.AddFlagSet(f.profile.flags)
	flags.IntVarP(&f.config.Jobs, "jobs", "j", runtime.NumCPU(), "how many entries to try at once")
	flags.DurationVar(&f.config.Timeout, "timeout", 10*time.Minute, "the time limit of each run or translation")
	flags.StringVar(&f.config.Tag, "tag", "", "only the cases with this tag")
	flags.StringVar(&f.shard, "shard", "1/1", "only part `i/n` of the corpus")
	flags.StringVar(&f.baseline, "baseline", "", "fail on lost coverage or more checks than in this JSON `file`")
	flags.StringVar(&f.toJSON, "json", "", "write the results to this `file` as JSON")
	flags.StringVar(&f.toJUnit, "junit", "", "write the results to this `file` as JUnit XML")
	return cmd
}

func (f *corpusFlags) run(cmd *cobra.Command, args []string) (err error) {
	if err := refuseToReplace(args[0], f.toJSON, f.toJUnit); err != nil {
		return err
	}
	config := f.config
	config.Flags, config.Progress = strings.Fields(f.profile.String()), showCorpusProgress
	if _, err = f.profile.options(); err != nil {
		return err
	}
	if config.Shard, err = corpus.ParseShard(f.shard); err != nil {
		return err
	}
	if config.Hoist, err = os.Executable(); err != nil {
		return err
	}
	if f.baseline != "" {
		if config.Baseline, err = corpus.LoadReport(f.baseline); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	report, err := corpus.Run(ctx, args[0], config)
	if err != nil {
		return err
	}
	if err := report.WriteTable(cmd.OutOrStdout(), printable); err != nil {
		return err
	}
	if err := saveReport(f.toJSON, report.WriteJSON); err != nil {
		return err
	}
	if err := saveReport(f.toJUnit, report.WriteJUnit); err != nil {
		return err
	}
	if n := report.Failures(); n > 0 {
		return corpusFailures(n)
	}
	return nil
}

func saveReport(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var text strings.Builder
	if err := write(&text); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text.String()), 0o666)
}

type corpusFailures int

func (n corpusFailures) Error() string { return fmt.Sprintf("%d of the corpus failed", int(n)) }
func (corpusFailures) ExitStatus() int { return 1 }

// showCorpusProgress tells of each failure at once. Otherwise it keeps one line up to date on a
// terminal, and adds one to a log for each tenth of the work.
func showCorpusProgress(done, total int, latest corpus.Result) {
	isTerminal := term.IsTerminal(int(os.Stderr.Fd()))
	if isTerminal {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
	line := fmt.Sprintf("[%d/%d] %s %s", done, total, latest.Verdict, printable(latest.Name))
	switch {
	case latest.Verdict.IsFailure():
		fmt.Fprintf(os.Stderr, "%s: %s\n", line, printable(latest.Headline()))
	case isTerminal && done < total:
		fmt.Fprintf(os.Stderr, "%.79s", line)
	case !isTerminal && 10*done/total > 10*(done-1)/total:
		fmt.Fprintln(os.Stderr, line)
	}
}

// newSurveyCommand serves `hoist corpus DIR`. See corpus.SurveyCommand.
func newSurveyCommand() *cobra.Command {
	profile := newProfile()
	cmd := &cobra.Command{
		Use:    corpus.SurveyCommand + " FILE",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := profile.options()
			if err != nil {
				return err
			}
			return json.NewEncoder(cmd.OutOrStdout()).Encode(corpus.Survey(args[0], options))
		},
	}
	cmd.Flags().AddFlagSet(profile.flags)
	return cmd
}
