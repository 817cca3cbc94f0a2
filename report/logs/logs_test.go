package logs

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/ianlancetaylor/demangle"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/sys"
	"hoist/report"
	"hoist/report/jsonreport"
)

func parse(t *testing.T, log string) (reports []report.Report) {
	b := Builder{Emit: func(r *report.Report) { reports = append(reports, *r) }}
	require.NoError(t, Scan(strings.NewReader(log), b.Add))
	b.Flush()
	return reports
}

func render(r *report.Report) string {
	text := sys.NewText(make([]byte, 4096))
	report.Text{Text: &text}.Report(r)
	return text.String()
}

// The files are what the first release wrote: logs, and its JSON for each.
func TestLogsOfTheFirstRelease(t *testing.T) {
	for _, name := range []string{"raw", "completed"} {
		log, err := os.ReadFile("testdata/" + name + ".log")
		require.NoError(t, err)
		objects, err := os.ReadFile("testdata/" + name + ".json")
		require.NoError(t, err)
		want, reports := strings.Split(strings.TrimSpace(string(objects)), "\n"), parse(t, string(log))
		require.Len(t, reports, len(want))
		for i, r := range reports {
			if name == "raw" {
				assert.Contains(t, string(log), render(&r))
			}
			for _, stack := range [][]report.Frame{r.Stack, r.Block.Allocation.Stack, r.Block.Free.Stack} {
				for i := range stack {
					stack[i].Function = demangle.Filter(stack[i].Function)
				}
			}
			got, err := json.Marshal(jsonreport.From(&r))
			require.NoError(t, err)
			assert.JSONEq(t, want[i], string(got))
		}
	}
}

func TestTheTextOfEveryKindReadsBack(t *testing.T) {
	stack := []report.Frame{{PC: 1, Function: "f(int)", File: "/a.c", Line: 3}, {PC: 2, Module: "/lib (1)", Offset: 16}, {PC: 3}}
	for kind := range report.KindCount {
		r := report.Report{
			Kind: kind, Thread: report.UnknownThread, Address: 0x108, Stack: stack, PC: 1, BP: 2, SP: 3,
			Access: report.Access{Addr: 0x104, Size: 8, Write: true}, Source: report.Access{Addr: 0x100, Size: 9},
			Given: report.Form{Size: 1 << 63, Alignment: 32, Family: report.Malloc}, Leak: report.Total{Bytes: 5, Blocks: 2},
			Block:     report.Block{Start: 0x100, Form: report.Form{Size: 8, Alignment: 64, Family: report.NewArray}, Freed: true, Free: report.Event{Thread: 2, Stack: stack}},
			Creations: []report.Creation{{Thread: 2, Name: "a (b)\n0x1", Creator: report.Event{Thread: 1, Stack: stack}}, {Thread: 1}},
		}
		if kind%2 == 0 {
			r.Thread = 2
		}
		got := parse(t, render(&r))
		require.Len(t, got, 1, kind)
		assert.Equal(t, kind, got[0].Kind)
		assert.Equal(t, stack, got[0].Stack)
		assert.Equal(t, render(&r), render(&got[0]))
	}
}
