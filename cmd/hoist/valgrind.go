package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"hoist/report/valgrind"
	"hoist/translate/run"
)

func newValgrindCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "valgrind [OPTIONS] PROG [ARGS...]",
		Short:              "Run a program with Valgrind's options, defaults and reports",
		Example:            "  hoist valgrind --leak-check=full --error-exitcode=1 ./prog\n  ln -s \"$(command -v hoist)\" ~/bin/valgrind",
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			line, err := readValgrindLine(args)
			switch {
			case err != nil:
				return usageError{err}
			case line.help:
				_, err = fmt.Fprint(cmd.OutOrStdout(), valgrindHelp())
				return err
			case line.version:
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "valgrind-%s (hoist %s)\n", valgrind.Release, version())
				return err
			}
			config, err := line.prepare()
			if err != nil {
				return usageError{err}
			}
			return run.Exec(line.command, config)
		},
	}
}

// A usageError ends the command as a bad option ends Valgrind.
type usageError struct{ error }

func (usageError) ExitStatus() int { return 1 }

// impliedValgrind gives a link whose name ends in valgrind that command.
func impliedValgrind(name string, args []string) []string {
	if strings.HasSuffix(name, "valgrind") {
		return append([]string{"valgrind"}, args...)
	}
	return args
}

// readValgrindLine applies the options in Valgrind's order, in which later ones override.
func readValgrindLine(args []string) (*valgrindLine, error) {
	line := newValgrindLine()
	end := 0
	for end < len(args) && strings.HasPrefix(args[end], "-") && args[end] != "--" {
		end++
	}
	flags, command := args[:end], args[end:]
	if line.command = command; len(command) > 0 && command[0] == "--" {
		line.command = command[1:]
	}
	var sources []optionSource
	if !slices.Contains(flags, "--command-line-only=yes") {
		sources = defaultOptions()
	}
	for _, source := range append(sources, optionSource{flags: flags}) {
		for _, flag := range source.flags {
			if err := line.apply(flag); err != nil {
				return nil, fmt.Errorf("%s%w", source.prefix, err)
			}
		}
	}
	if len(line.command) == 0 && !line.help && !line.version {
		return nil, errors.New("no program specified; --help lists the options")
	}
	return line, nil
}

// An optionSource is a list of options, and what starts an error in one of them.
type optionSource struct {
	prefix string
	flags  []string
}

func defaultOptions() (sources []optionSource) {
	home := filepath.Join(os.Getenv("HOME"), ".valgrindrc")
	if os.Getenv("HOME") != "" {
		sources = append(sources, readValgrindrc(home))
	}
	sources = append(sources, optionSource{"VALGRIND_OPTS: ", strings.Fields(os.Getenv("VALGRIND_OPTS"))})
	if here, _ := filepath.Abs(".valgrindrc"); here != home {
		sources = append(sources, readValgrindrc(".valgrindrc"))
	}
	return sources
}

// readValgrindrc passes over a file that someone else could have written, since an option can name a file to overwrite.
func readValgrindrc(path string) optionSource {
	info, err := os.Stat(path)
	if err != nil {
		return optionSource{}
	}
	const writableByAll = 0o002
	if !info.Mode().IsRegular() || info.Mode()&writableByAll != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		fmt.Fprintf(os.Stderr, "hoist: %s: not read: it must be a regular file of yours that others cannot write\n", printable(path))
		return optionSource{}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		fmt.Fprintln(os.Stderr, "hoist:", printable(err.Error()))
	}
	source := optionSource{prefix: path + ": "}
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			source.flags = append(source.flags, strings.Fields(line)...)
		}
	}
	return source
}
