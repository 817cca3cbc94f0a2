package main

import (
	"bufio"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"hoist/callconv"
	"hoist/callconv/signature"
	"hoist/callconv/summary"
	"hoist/internal/jsontext"
	"hoist/x86"
)

func newCallsCommand() *cobra.Command {
	var function string
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "calls BIN",
		Short:   "Print the parameters and results of each function and call",
		Example: "  hoist calls ./prog --func main\n  hoist calls --json /usr/bin/gzip",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			prog, funcs, err := loadProgram(args[0], function)
			if err != nil {
				return err
			}
			summaries := callconv.Summarize(prog)
			report := callsReport{summaries, callconv.RecoverFuncs(summaries, funcs)}
			out := bufio.NewWriter(cmd.OutOrStdout())
			if !asJSON {
				report.printText(out)
			} else if err := report.printJSON(out); err != nil {
				return err
			}
			return out.Flush()
		},
	}
	cmd.Flags().StringVar(&function, "func", "", funcFlagUsage)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

type callsReport struct {
	summaries *summary.Table
	recovered []signature.Function
}

func (r callsReport) printText(out io.Writer) {
	names := map[string]string{} // demangling is slow, and most callees have many callers
	for _, function := range r.recovered {
		f := function.Func
		fmt.Fprintf(out, "%v %s%s\n", f.Entry, displayName(f.String()), function.Signature)
		fmt.Fprintf(out, "  %s\n", r.summaries.Of(f))
		for _, call := range function.Calls {
			name := call.Name()
			if names[name] == "" {
				names[name] = displayName(name)
			}
			verb := "call"
			if call.Tail {
				verb = "jump"
			}
			fmt.Fprintf(out, "  %v %s %s%s\n", f.Insts[call.Inst].Addr, verb, names[name], call)
		}
	}
}

type signatureJSON struct {
	Params   []string `json:"params"`
	Returns  []string `json:"returns"`
	Variadic bool     `json:"variadic"`
}

type functionJSON struct {
	Address string `json:"address"`
	Name    string `json:"name"`
	signatureJSON
	Calls   []callJSON  `json:"calls"`
	Summary summaryJSON `json:"summary"`
}

type callJSON struct {
	Address  string `json:"address"`
	Target   string `json:"target,omitempty"`
	Name     string `json:"name,omitempty"`
	Indirect bool   `json:"indirect"`
	Tail     bool   `json:"tail"`
	signatureJSON
	Constants map[string]int64  `json:"constants,omitempty"`
	Pointers  map[string]string `json:"pointers,omitempty"`
}

type summaryJSON struct {
	MayFree   bool     `json:"may_free"`
	NoReturn  bool     `json:"no_return"`
	Clobbers  []string `json:"clobbers"`
	FreshSize []string `json:"fresh_size,omitempty"`
}

// printJSON encodes one function at a time, since a large program's report would not fit in memory twice.
func (r callsReport) printJSON(out io.Writer) error {
	fmt.Fprint(out, `{"functions":[`)
	for i, function := range r.recovered {
		if i > 0 {
			fmt.Fprint(out, ",")
		}
		if err := jsontext.NewEncoder(out).Encode(newFunctionJSON(function, r.summaries.Of(function.Func))); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintln(out, "]}")
	return err
}

func newFunctionJSON(function signature.Function, summary summary.Summary) functionJSON {
	f := function.Func
	calls := make([]callJSON, len(function.Calls))
	for i, call := range function.Calls {
		calls[i] = newCallJSON(f.Insts[call.Inst].Addr, call)
	}
	return functionJSON{
		Address: f.Entry.String(), Name: f.String(), signatureJSON: newSignatureJSON(function.Signature), Calls: calls,
		Summary: summaryJSON{summary.MayFree, summary.NoReturn, summary.ClobberNames(), summary.Fresh.Factors()},
	}
}

func newSignatureJSON(s signature.Signature) signatureJSON {
	return signatureJSON{s.Params.Locations(), s.Results.Locations(), s.Variadic}
}

func newCallJSON(at x86.Addr, call signature.Call) callJSON {
	c := callJSON{
		Address: at.String(), Name: call.Callee.Name, Indirect: call.Indirect(), Tail: call.Tail,
		signatureJSON: newSignatureJSON(call.Signature), Constants: map[string]int64{}, Pointers: map[string]string{},
	}
	if call.Callee.Addr != 0 {
		c.Target = call.Callee.Addr.String()
	}
	for _, constant := range call.Constants {
		if constant.InImage {
			c.Pointers[constant.Reg.String()] = x86.Addr(constant.Value).String()
		} else {
			c.Constants[constant.Reg.String()] = constant.Value
		}
	}
	return c
}
