package main

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"hoist/internal/launch"
	"hoist/internal/parallel"
	"hoist/translate/run"
	"hoist/translate/symbolize"
)

// newServeCommand serves the runtime. See launch.ServeCommand.
func newServeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    strings.TrimSuffix(launch.ServeCommand, "\x00") + " PID",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			pid, err := strconv.Atoi(args[0])
			if err != nil {
				return err
			}
			kept := keptSymbolizer{symbolizer: symbolize.New()}
			return run.Serve(syscall.Stdin, pid, kept.serve)
		},
	}
}

// A keptSymbolizer completes the reports of one process after another, and so reads each module once for each.
type keptSymbolizer struct {
	busy       sync.Mutex
	symbolizer *symbolize.Symbolizer
	pid        int
	debugDirs  []string
}

// serve never waits for another request, whose output may be a pipe that this process has to empty.
// It leaves what fails to a process of its own, which says why.
func (k *keptSymbolizer) serve(r *run.Request) (status int, served bool) {
	if r.Args[0] != "symbolize" || !k.busy.TryLock() {
		return 0, false
	}
	defer k.busy.Unlock()
	defer parallel.Catch(func(*parallel.Panic) { k.pid = 0 })
	os.Chdir(r.Dir) // if the process hides its folder, the last one is the best guess
	cmd := symbolizeCommand(r.Streams[0], r.Streams[1], func(debugDirs ...string) *symbolize.Symbolizer {
		if k.pid != r.Pid || !slices.Equal(k.debugDirs, debugDirs) {
			k.symbolizer.Close()
			k.symbolizer, k.pid, k.debugDirs = symbolize.New(debugDirs...), r.Pid, debugDirs
		}
		k.symbolizer.Refresh()
		return k.symbolizer
	})
	cmd.SetArgs(r.Args[1:])
	return 0, cmd.Execute() == nil
}
