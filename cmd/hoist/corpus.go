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
		Use:   "corpus MANIFEST | DIR | INPUTS -- PROG [ARGS...]",
		Short: "Compare many programs with their translations, translate a whole folder, or replay inputs",
		Long: "With a manifest, corpus runs each case natively and translated, and compares exit status, output and\n" +
			"the expected report. With a folder, it translates and verifies every ELF file under it.\n" +
			"With a command, it runs that on each file in INPUTS, in place of @@ or as standard input, and groups the errors.\n" +
			"It exits with status 1 if any entry fails.",
		Example: "  hoist corpus cases.txt --junit corpus.xml --shard 1/4\n  hoist corpus /usr/bin --json now.json --baseline before.json\n" +
			"  hoist corpus findings/default/crashes -- ./prog @@",
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() == 1 && len(args) > 1 {
				return nil
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
		RunE: f.run,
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
	if len(args) > 1 {
		return f.replay(ctx, cmd, args[0], args[1:])
	}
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
		return finding{fmt.Errorf("%d of the corpus failed", n)}
	}
	return nil
}

func saveReport(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	return writeOutput(path, write)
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
