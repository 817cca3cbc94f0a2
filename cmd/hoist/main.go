// Command hoist finds memory errors in x86-64 Linux programs by translating their binaries.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"hoist/abi"
	"hoist/internal/parallel"
	"hoist/translate/symbolize"
)

// The program that `hoist run` executes must inherit the main thread: only that one has, for
// example, the parent-death signal.
func init() { runtime.LockOSThread() }

func main() { os.Exit(execute()) }

func execute() int {
	boundGarbage()
	err := dispatch(impliedValgrind(os.Args[0], os.Args[1:]))
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "hoist:", printable(err.Error()))
	var withStatus interface{ ExitStatus() int }
	if errors.As(err, &withStatus) {
		return withStatus.ExitStatus()
	}
	return abi.OwnFailure
}

func dispatch(args []string) (err error) {
	defer parallel.Catch(func(p *parallel.Panic) { err = p })
	root := newRootCommand()
	args = impliedRun(args)
	root.SetArgs(args)
	failed, err := root.ExecuteC()
	if err != nil && failed == root && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		return fmt.Errorf("%w; to check a program, write hoist run %s", err, args[0])
	}
	return err
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:                "hoist",
		Short:              "Find memory errors in x86-64 Linux binaries, at close to native speed",
		Example:            "  hoist run ./prog input.txt\n  hoist translate ./prog -o prog.checked",
		SilenceErrors:      true,
		SilenceUsage:       true,
		DisableSuggestions: true,
	}
	root.AddCommand(
		newRunCommand(),
		newValgrindCommand(),
		newTranslateCommand(),
		newPlanCommand(),
		newCallsCommand(),
		newMemSSACommand(),
		newBenchCommand(),
		newSymbolizeCommand(),
		newCorpusCommand(),
		newSurveyCommand(),
		newReduceCommand(),
		newCacheCommand(),
		newVersionCommand(),
		newFillCommand(),
		newServeCommand(),
	)
	return root
}

// printable escapes the control characters in text that may hold names from a binary.
func printable(text string) string { return symbolize.Printable(text) }
