package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"hoist/internal/launch"
	"hoist/translate/run"
	"hoist/translate/search"
)

func newRunCommand() *cobra.Command {
	profile := newProfile()
	var runtime runOptions
	cmd := &cobra.Command{
		Use:   "run [flags] PROG [ARGS...]",
		Short: "Run a program and stop at its first heap error",
		Long: "Run translates a program and its libraries into the cache, and executes it.\n" +
			"The first memory error prints a report on standard error and exits with status 1.",
		Example: "  hoist run ./prog --its-own-flag input.txt\n" +
			"  hoist run --keep-going --leak-check=full --suppressions=known.supp ./prog\n" +
			"  hoist run --log-file=hoist.%p.log make check",
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if !profile.flags.Changed("debug") {
				profile.debug = run.UnderDebugger()
			}
			options, err := profile.options()
			if err != nil {
				return err
			}
			config := run.Config{Options: options, Profile: profile.String()}
			if config.Runtime, err = runtime.prepare(); err != nil {
				return err
			}
			return run.Exec(args, config)
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().AddFlagSet(profile.flags)
	runtime.addFlags(cmd)
	return cmd
}

// newFillCommand serves the runtime inside a running program. See launch.FillCommand.
func newFillCommand() *cobra.Command {
	return &cobra.Command{
		Use:                strings.TrimSuffix(launch.FillCommand, "\x00") + " PROFILE ROLE PATH ENTRY",
		Hidden:             true,
		DisableFlagParsing: true,
		Args:               cobra.ExactArgs(4),
		RunE: func(_ *cobra.Command, args []string) error {
			profile, err := parseProfile(args[0])
			if err != nil {
				return err
			}
			role := args[1] + "\x00"
			options, err := profile.options()
			if err == nil {
				err = run.CheckTool(args[3], args[0])
			}
			if err == nil {
				err = run.Fill(args[3], os.NewFile(0, args[2]), role, options, libraryPathOf(os.Getppid()))
			}
			switch {
			case err == nil:
				return nil
			case role == launch.AsLoader:
				return fmt.Errorf("cannot use the program's loader: %w", err)
			}
			return fmt.Errorf("not checked: %w", err)
		},
	}
}

// libraryPathOf returns the folders in which a process was told to look for libraries. The runtime
// gives its helpers no environment.
func libraryPathOf(pid int) string {
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	for entry := range strings.SplitSeq(string(environment), "\x00") {
		if folders, found := strings.CutPrefix(entry, search.PathVariable+"="); found {
			return folders
		}
	}
	return ""
}
