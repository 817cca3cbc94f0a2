package debuginfo_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/x86"
	"hoist/x86/debuginfo"
)

const source = `struct pair { long a, b; } table[3];
void use(void *p) {}
void plain(int n) { short row[5]; use(row); }
__attribute__((optimize("O2"))) int tuned(int n) { return n + 1; }
int main(void) {}
`

func TestReadVariables(t *testing.T) {
	for _, build := range []string{"gcc -gdwarf-4", "gcc -gdwarf-5", "gcc -gdwarf64 -g", "clang -gdwarf-4", "clang -gdwarf-5"} {
		t.Run(build, func(t *testing.T) {
			words := strings.Fields(build + " -w")
			module := debuginfo.Open(testprog.BuildText(t, words[0], "variables.c", source, words[1:]...))
			defer module.Close()
			at := map[string]x86.Addr{}
			for _, symbol := range append(module.Variables(), module.Functions()...) {
				at[symbol.Name] = x86.Addr(symbol.Value)
			}
			read := module.ReadVariables()
			assert.Equal(t, debuginfo.Type{Size: 48, Shape: debuginfo.Array}, read.Globals[at["table"]].Type)
			assert.True(t, read.RecordSizes[16])

			plain := read.Functions[at["plain"]]
			require.Len(t, plain.Locals, 2)
			row := plain.Locals[1]
			assert.Equal(t, []any{"row", "plain", 3, int64(10), false}, []any{row.Name, row.Function, row.Line, row.Size, plain.Optimized})
			assert.Equal(t, words[0] == "gcc", read.Functions[at["tuned"]].Optimized, "only gcc has the attribute")
		})
	}
}
