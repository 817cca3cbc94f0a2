package unwind_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/x86"
	"hoist/x86/unwind"
)

var regNames = strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 ra")

func buildRules(t testing.TB) string {
	return testprog.Build(t, "gcc", "testdata/rules.s", "-shared", "-nostdlib")
}

// subjects returns files from several compilers and from hand-written assembly.
func subjects(t testing.TB) map[string]string {
	paths := map[string]string{"rules": buildRules(t)}
	for _, name := range []string{"libc.so.6", "libstdc++.so.6", "libc++.so.1", "libcrypto.so.3"} {
		paths[name] = testprog.Library(t, name)
	}
	return paths
}

// describe returns a row's cells as readelf prints them, by the name of their column.
func describe(row *unwind.Row, column string) string {
	if column == "CFA" {
		if row.CFA.Kind == unwind.ValExpression {
			return "exp"
		}
		return fmt.Sprintf("%s%+d", regNames[row.CFA.Reg], row.CFA.Offset)
	}
	switch rule := row.Regs[slices.Index(regNames, column)]; rule.Kind {
	case unwind.Offset:
		return fmt.Sprintf("c%+d", rule.Offset)
	case unwind.ValOffset:
		return fmt.Sprintf("v%+d", rule.Offset)
	case unwind.Register:
		return fmt.Sprintf("r%d", rule.Reg)
	default:
		return [...]string{unwind.Unspecified: "u", unwind.Undefined: "u", unwind.SameValue: "s",
			unwind.Expression: "exp", unwind.ValExpression: "vexp"}[rule.Kind]
	}
}

func parseAddr(t *testing.T, text string) x86.Addr {
	v, err := strconv.ParseUint(text, 16, 64)
	require.NoError(t, err)
	return x86.Addr(v)
}

var fdeHeading = regexp.MustCompile(`^(\w+) \w+ \w+ FDE cie=\w+ pc=(\w+)\.\.(\w+)`)

// compareWithReadelf checks each FDE of the .eh_frame section, and returns how many there are.
func compareWithReadelf(t *testing.T, p *program) (count int) {
	dump := testprog.Output(t, "readelf", "--debug-dump=frames-interp,no-follow-links", p.path)
	for record := range strings.SplitSeq(dump, "\n\n") {
		lines := strings.Split(strings.TrimSpace(record), "\n")
		heading := fdeHeading.FindStringSubmatch(lines[0])
		if heading == nil || heading[2] == heading[3] {
			continue
		}
		count++
		fde := p.table.Find(parseAddr(t, heading[2]))
		require.NotNil(t, fde, lines[0])
		require.Equal(t, []x86.Addr{p.table.Addr + parseAddr(t, heading[1]), parseAddr(t, heading[2]), parseAddr(t, heading[3])},
			[]x86.Addr{fde.Addr, fde.Start, fde.End})
		if len(lines) > 1 {
			compareRows(t, fde, strings.Fields(lines[1])[1:], lines[2:])
		}
	}
	return count
}

func compareRows(t *testing.T, fde *unwind.FDE, columns, lines []string) {
	rows, err := fde.Rows()
	require.NoError(t, err)
	var addrs []x86.Addr
	for _, line := range slices.Backward(lines) {
		cells := slices.DeleteFunc(strings.Fields(line), func(cell string) bool { return cell[0] == '(' })
		addr := parseAddr(t, cells[0])
		if addr >= fde.End || len(addrs) > 0 && addrs[len(addrs)-1] == addr {
			continue // it covers nothing
		}
		addrs = append(addrs, addr)
		for i, column := range columns {
			if column != "CFA" && !slices.Contains(regNames, column) {
				continue
			}
			if row := rows.At(addr); row.Addr != addr || describe(row, column) != cells[i+1] {
				require.Failf(t, "rows differ", "%s at %v is %s in %s", column, addr, describe(row, column), line)
			}
		}
	}
	require.Equal(t, len(addrs), len(rows), "rows at %v", fde.Start)
}

func TestRowsAgreeWithReadelf(t *testing.T) {
	testprog.SkipIfShort(t)
	for name, path := range subjects(t) {
		t.Run(name, func(t *testing.T) {
			p := open(t, path)
			assert.Equal(t, compareWithReadelf(t, p), len(p.table.FDEs))
		})
	}
}

func TestSectionAndHeaderGiveTheSameFDEs(t *testing.T) {
	p := open(t, testprog.Library(t, "libstdc++.so.6"))
	section := p.file.Section(".eh_frame")
	for _, size := range []uint64{section.Size, 0} {
		table, err := unwind.Parse(p, x86.Addr(section.Addr), size)
		require.NoError(t, err)
		assert.True(t, slices.EqualFunc(table.FDEs, p.table.FDEs, func(a, b unwind.FDE) bool {
			return a.Addr == b.Addr && a.Start == b.Start && a.End == b.End && a.LSDA == b.LSDA
		}))
	}
	assert.Nil(t, p.table.Find(p.table.FDEs[0].Start-1))
	assert.Nil(t, p.table.Find(p.table.FDEs[len(p.table.FDEs)-1].End))
}

func TestOnlyThePLTOfALibraryCannotBeRewritten(t *testing.T) {
	for _, name := range []string{"libc.so.6", "libstdc++.so.6", "libcrypto.so.3"} {
		p := open(t, testprog.Library(t, name))
		var refused []x86.Addr
		for _, fde := range p.table.FDEs {
			if fde.Rewritable() != nil {
				refused = append(refused, fde.Start)
			}
		}
		assert.Equal(t, []x86.Addr{x86.Addr(p.file.Section(".plt").Addr)}, refused, name)
	}
}

func TestRewritableGivesTheReason(t *testing.T) {
	p := open(t, buildRules(t))
	symbols := p.symbols(t)
	for name, reason := range map[string]string{
		"uses_rip":            "depends on rip",
		"branches_on_rsp":     "has branches",
		"other_return_column": "the return address is in column 0",
		"sites_out_of_order":  "out of order",
		"site_too_long":       "outside its function",
		"foreign_table":       "encoding 0x47",
		"type_missing":        "type 50 is outside the type table",
	} {
		assert.ErrorContains(t, p.table.Find(symbols[name]).Rewritable(), reason, name)
	}
}

func BenchmarkRows(b *testing.B) {
	p := open(b, testprog.Library(b, "libstdc++.so.6"))
	var rows unwind.Rows
	var count int
	for b.Loop() {
		for i := range p.table.FDEs {
			rows, _ = p.table.FDEs[i].AppendRows(rows[:0])
			count += len(rows)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(count), "ns/row")
}
