package x86

import (
	"debug/elf"
	"encoding/hex"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

var update = flag.Bool("update", false, "rewrite the expectations in testdata/effects.s")

func TestEffects(t *testing.T) {
	const fixture = "testdata/effects.s"
	want, err := os.ReadFile(fixture)
	require.NoError(t, err)
	object, err := elf.Open(testprog.Build(t, "gcc", fixture, "-c"))
	require.NoError(t, err)
	defer object.Close()
	code, err := object.Section(".text").Data()
	require.NoError(t, err)

	var got strings.Builder
	for line := range strings.Lines(string(want)) {
		if line[0] == '\t' {
			continue
		}
		got.WriteString(line)
		if strings.ContainsAny(line[:1], "#.\n") {
			continue
		}
		in, err := Decode(code, 0)
		require.NoError(t, err, line)
		for _, fact := range facts(&in) {
			got.WriteString("\t# " + fact + "\n")
		}
		code = code[in.Len:]
	}
	require.Empty(t, code)
	if *update {
		require.NoError(t, os.WriteFile(fixture, []byte(got.String()), 0o644))
		return
	}
	assert.Equal(t, string(want), got.String())
}

// facts describes an instruction's effects, a line for its state and one for each access.
func facts(in *Inst) []string {
	state := fmt.Sprintf("reads %v writes %v", in.Reads, in.Writes)
	if in.FlagsRead|in.FlagsWritten != 0 {
		state += fmt.Sprintf(" tests %v changes %v kills %v", in.FlagsRead, in.FlagsWritten, in.FlagsKilled)
	}
	for i, name := range strings.Fields("locked fence pause rep repne notrack aligned broadcast zeroing") {
		if in.Is(Locked << i) {
			state += " " + name
		}
	}
	if in.Is(ZeroIdiom) {
		state += " zero"
	}
	lines := []string{state}
	for _, a := range in.Accesses(nil) {
		verb := map[[2]bool]string{{true, false}: "load", {false, true}: "store", {true, true}: "update"}
		line := fmt.Sprintf("%v %s of %d at %v%+d", a.Shape, verb[[2]bool{a.Read, a.Write}], a.Size, a.Mem.Regs(), a.Mem.Disp)
		if a.Lanes != 0 {
			line += fmt.Sprintf(", %d lanes of %d under %v", a.Lanes, a.Elem, a.Mask)
		}
		lines = append(lines, line)
	}
	return lines
}

func unhex(t testing.TB, text string) []byte {
	code, err := hex.DecodeString(text)
	require.NoError(t, err)
	return code
}

func TestFormat(t *testing.T) {
	for code, want := range map[string]string{
		"7405":                 "je 0x1007",
		"666648e8f8ffffff":     "call 0x1000",
		"c5fa6f0510000000":     "vmovdqu xmm0, xmmword ptr [rel 0x1018]",
		"f0480fb14ef8":         "lock cmpxchg qword ptr [rsi-0x8], rcx",
		"f348ab":               "rep stosq",
		"64488b042528000000":   "mov rax, qword ptr fs:[0x28]",
		"62f17cd9584701":       "vaddps zmm0{k1}{z}, zmm0, dword ptr [rdi+0x4]{1to16}",
		"67410f5f3cbd10000000": "maxps xmm7, xmmword ptr [edi*4+0x10]",
		"62117d08c5e903":       "vpextrw r13d, xmm25, 0x3",
		"48a10000000001000000": "mov rax, qword ptr [0x100000000]",
		"48660fb6c0":           "movzx ax, al",
		"06":                   "(bad)",
	} {
		assert.Equal(t, want, Format(unhex(t, code), 0x1000))
	}
}

func TestRefusals(t *testing.T) {
	for why, code := range map[string]string{
		"no such opcode":        "06",
		"privileged":            "0f20c0",
		"far return":            "cb",
		"16-bit branch":         "66e900000000",
		"lock on a register":    "f001c0",
		"spare vvvv":            "c5f010c0",
		"prefix before VEX":     "66c5f877",
		"zeroing with no mask":  "62f17cc858c0",
		"gather into its index": "c4e269900487",
		"too long":              strings.Repeat("66", 15) + "90",
	} {
		_, err := Decode(unhex(t, code), 0)
		assert.ErrorIs(t, err, ErrUnknown, why)
	}
}

func TestInstIsSmall(t *testing.T) {
	assert.LessOrEqual(t, unsafe.Sizeof(Inst{}), uintptr(80))
}

func TestDecoderDoesNotAllocate(t *testing.T) {
	var decoder Decoder
	code := unhex(t, "488b4708")
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		var buf [2]Access
		if in, err := decoder.Decode(code, 0); err != nil || len(in.Accesses(buf[:0])) != 1 {
			t.Fail()
		}
	}))
}

func TestTableErrors(t *testing.T) {
	for _, c := range []struct{ forms, effects, want string }{
		{"a b | :090", "", "2 names for 1 encodings"},
		{"a | vex3:090", "", `unknown field "vex3"`},
		{"", "nosuch | w", "nosuch is unknown"},
		{"", "mov | w\nmov | x", "listed twice"},
		{"", "mov | w | quick", `unknown note "quick"`},
		{"", "mov | w | r=eax", `unknown register or flag "eax"`},
	} {
		_, err := parseTables(c.forms, c.effects)
		assert.ErrorContains(t, err, c.want)
	}
}

// FuzzDecode checks what must hold for any bytes.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		"", "00", "0000", "48c70500000000ffffffff", "0f8400010000", "67a100000080", "c8100000", "660f78c00102",
		"62f27d49904c8710", "8fe878c3c103", "c4e3f9480712", "66662e0f1f840000000000",
	} {
		f.Add(unhex(f, seed), uint64(0x1000))
	}
	var decoder Decoder
	f.Fuzz(func(t *testing.T, code []byte, at uint64) {
		addr := Addr(at)
		in, err := Decode(code, addr)
		remembered, rememberedErr := decoder.Decode(code, addr)
		require.Equal(t, err, rememberedErr)
		require.Equal(t, in, remembered)
		require.Equal(t, err != nil, Format(code, addr) == "(bad)")
		if err != nil {
			return
		}
		exact, _ := Decode(code[:in.Len], addr)
		require.Equal(t, in, exact)
		for n := range in.Len {
			_, err := Decode(code[:n], addr)
			require.ErrorIs(t, err, ErrTruncated)
		}
		require.Equal(t, in.HasAccess(), len(in.Accesses(nil)) > 0)
		require.Zero(t, in.FlagsKilled&^in.FlagsWritten)
		require.LessOrEqual(t, in.RelOff+in.RelSize, in.Len)
	})
}
