package rtlink

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/translate/rtlink/extract"
	"hoist/x86/asm"
)

func TestRareBlocksGoOutOfLine(t *testing.T) {
	code := func(lines ...string) []byte {
		data, err := hex.DecodeString(strings.Join(lines, ""))
		require.NoError(t, err)
		return data
	}
	const mark, next, test, ret = "c6050000000001", "488b00", "4885c0", "c3"
	// A loop that seldom goes round, as Go rotates it: jmp 2f; 1: mark; nop; next; 2: test; jne 1b; ret.
	symbol := extract.Symbol{
		Name: "f", Kind: extract.Code, Data: code("eb0b", mark, "90", next, test, "75f0", ret),
		Relocs: []extract.Reloc{{Offset: 4, Size: 4, Target: rareMark, Addend: -1}},
	}
	b := &builder{Assembler: asm.New(asm.Named("test"), textSection)}
	require.NoError(t, b.compiled(symbol))
	object, err := b.Finish()
	require.NoError(t, err)
	linker := asm.Link([]*asm.Object{object})
	linker.Place(textSection, 0)
	require.NoError(t, linker.Resolve())
	laidOut := make([]byte, linker.Section(textSection).Size)
	require.NoError(t, linker.Write(textSection, laidOut))
	assert.Equal(t, code(test, "7501", ret, next, "ebf5"), laidOut)
}
