package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"hoist/internal/options"
	"hoist/translate/symbolize"
	"hoist/x86"
)

func newSymbolizeCommand() *cobra.Command {
	return symbolizeCommand(os.Stdin, os.Stdout, symbolize.New)
}

func symbolizeCommand(stdin, stdout *os.File, open func(debugDirs ...string) *symbolize.Symbolizer) *cobra.Command {
	var format, color string
	var debugDirs []string
	var names, replies bool
	cmd := &cobra.Command{
		Use:   "symbolize [LOG]",
		Short: "Add source lines to the reports of a translated program",
		Long: "Symbolize copies a log, or standard input, and completes the reports in it with source lines,\n" +
			"inlined frames and demangled names. It reads the original binaries that the log names.",
		Example: "  ./prog.checked 2>&1 | hoist symbolize\n  hoist symbolize --format=json --debug-dir=debug crash.log",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			var style options.Options
			for _, flag := range [][2]string{{"format", format}, {"color", color}} {
				if problem := style.Set(flag[0], flag[1]); problem != "" {
					return fmt.Errorf("--%s %s", flag[0], problem)
				}
			}
			debugDirs = slices.DeleteFunc(debugDirs, func(dir string) bool { return dir == "" })
			s, log := open(append(debugDirs, symbolize.DebugDir)...), stdin
			if len(args) > 0 {
				if log, err = os.Open(args[0]); err != nil {
					return err
				}
				defer log.Close()
			}
			if names || replies {
				log.Seek(0, io.SeekStart) // of the runtime's draft
			}
			if names {
				return nameFrames(s, log)
			}
			if replies {
				return reply(s, stdout, log, &style)
			}
			return complete(s, stdout, log, style.Format, wantsColor(stdout, style.Color))
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", "text, json for one object a report, or sarif")
	cmd.Flags().StringVar(&color, "color", "auto", "when to colour reports: auto, always or never")
	cmd.Flags().StringArrayVar(&debugDirs, "debug-dir", nil, "also look for separate debug files in this folder")
	cmd.Flags().BoolVar(&replies, "reply", false, "")
	cmd.Flags().BoolVar(&names, "names", false, "")
	cmd.Flags().Lookup("reply").Hidden, cmd.Flags().Lookup("names").Hidden = true, true
	return cmd
}

func complete(s *symbolize.Symbolizer, w io.Writer, log io.Reader, format options.Format, color bool) error {
	switch format {
	case options.JSON:
		return s.JSON(w, log)
	case options.SARIF:
		results, err := sarifResults(s, log)
		if err == nil {
			_, err = io.WriteString(w, sarifLog(results))
		}
		return err
	}
	return s.Text(w, log, color)
}

// reply serves the runtime. It writes the whole report at once, so that those of several processes
// do not mix, and then empties the draft to say that it has.
func reply(s *symbolize.Symbolizer, to, draft *os.File, style *options.Options) error {
	var report bytes.Buffer
	if style.Format == options.SARIF {
		results, err := sarifResults(s, draft)
		if err := cmp.Or(err, extendSARIF(to, results)); err != nil {
			return err
		}
	} else if err := complete(s, &report, draft, style.Format, wantsColor(to, style.Color)); err != nil {
		return err
	}
	if _, err := report.WriteTo(to); err != nil {
		return err
	}
	return draft.Truncate(0)
}

// nameFrames serves the runtime's matching of suppressions. See naming in package failure.
func nameFrames(s *symbolize.Symbolizer, draft *os.File) error {
	request, err := io.ReadAll(draft)
	if err != nil {
		return err
	}
	var answer []byte
	for fields := strings.Split(string(request), "\x00"); len(fields) > 3; fields = fields[3:] {
		addr, _ := strconv.ParseUint(fields[1], 0, 64)
		names := s.Sources(fields[0], x86.Addr(addr), fields[2])
		answer = fmt.Appendf(answer, "%d\x00%d\x00", len(names), s.AccessSize(fields[0], x86.Addr(addr)))
		for _, name := range names {
			answer = fmt.Appendf(answer, "%s\x00%s\x00%s\x00%s\x00%d\x00", name.Linkage, name.Name, symbolize.Demangled(name.Linkage), name.File, name.Line)
		}
	}
	_, err = draft.Write(answer)
	return err
}

func wantsColor(to *os.File, when options.Color) bool {
	if when != options.AutoColor {
		return when == options.AlwaysColor
	}
	return term.IsTerminal(int(to.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}
