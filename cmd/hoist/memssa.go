package main

import (
	"bufio"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"hoist/callconv"
	"hoist/regstate"
	"hoist/regstate/memssa"
	"hoist/x86"
	"hoist/x86/cfg"
)

func newMemSSACommand() *cobra.Command {
	var function string
	cmd := &cobra.Command{
		Use:     "memssa BIN [--func F]",
		Short:   "Print a function's disassembly, annotated with MemorySSA",
		Example: "  hoist memssa ./prog --func main\n  hoist memssa /usr/bin/gzip --func 0x3df0",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			prog, funcs, err := loadProgram(args[0], function)
			if err != nil {
				return err
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			summaries := callconv.Summarize(prog)
			var state regstate.State
			for _, f := range funcs {
				state.Analyze(prog.Image, f, summaries)
				printMemSSA(out, prog, f, memssa.Build(&state, summaries))
			}
			return out.Flush()
		},
	}
	cmd.Flags().StringVar(&function, "func", "", funcFlagUsage)
	return cmd
}

func printMemSSA(out io.Writer, prog *cfg.Program, f *cfg.Func, ssa *memssa.SSA) {
	fmt.Fprintf(out, "%v %s:\n", f.Entry, displayName(f.String()))
	ssa.Annotate(out, f, func(in *x86.Inst) string {
		text := fmt.Sprintf("%v  %s", in.Addr, x86.Format(prog.Image.At(in.Addr), in.Addr))
		if callee := prog.Callee(in); callee.Name != "" {
			text += " <" + displayName(callee.Name) + ">"
		}
		return text
	})
	fmt.Fprintln(out)
}
