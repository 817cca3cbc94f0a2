package x86

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

// oracleAddr is where testdata/zydis.c takes every instruction to lie.
const oracleAddr = 0x400000

// zydisInst and zydisOperand are the records of testdata/zydis.c.
type zydisInst struct {
	zydisHeader
	operands []zydisOperand
}

type zydisHeader struct {
	Mnemonic                                                [24]byte
	Category                                                [16]byte
	Exceptions                                              [8]byte
	Tested, Changed                                         uint32
	Len, Legacy, Addr32, ModRMOff, DispOff, ImmOff, ImmBits uint8
	Lock, Rep, RepNE, NoTrack, Zeroing                      bool
	Privileged, Far, XeonPhi                                bool
	BroadcastLanes, Count                                   uint8
	VectorBits                                              uint16
}

type zydisOperand struct {
	Value                 int64
	Bits, ElementBits     uint16
	Type                  uint8
	Hidden                bool
	Actions               uint8
	Reg                   Reg
	High, IsMask          bool
	Base, Index           Reg
	Scale                 uint8
	Seg                   Segment
	AddressOnly, Relative bool
}

// Zydis's operand types and actions.
const (
	zydisReg, zydisMem, zydisImm = 1, 2, 4

	zydisRead, zydisWrite, zydisMayRead, zydisMayWrite = 1, 2, 4, 8
)

func (o zydisOperand) reads() bool  { return o.Actions&(zydisRead|zydisMayRead) != 0 }
func (o zydisOperand) writes() bool { return o.Actions&(zydisWrite|zydisMayWrite) != 0 }

func cString(b []byte) string { return string(bytes.TrimRight(b, "\x00")) }

// askZydis yields each code with what Zydis makes of it. Len is 0 where Zydis refuses it.
func askZydis(t *testing.T, codes [][]byte) iter.Seq2[[]byte, *zydisInst] {
	var input bytes.Buffer
	for _, code := range codes {
		var padded [MaxLen]byte
		copy(padded[:], code)
		input.Write(padded[:])
	}
	cmd := exec.CommandContext(t.Context(), testprog.Build(t, "gcc", "testdata/zydis.c", "-O1", "-lZydis"))
	cmd.Stdin = &input
	return func(yield func([]byte, *zydisInst) bool) {
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		r := bufio.NewReaderSize(stdout, 1<<16)
		for _, code := range codes {
			z, err := readZydis(r)
			require.NoError(t, err)
			if !yield(code, z) {
				return
			}
		}
		require.NoError(t, cmd.Wait())
	}
}

func readZydis(r *bufio.Reader) (*zydisInst, error) {
	const maxOperands = 10
	z := new(zydisInst)
	if err := binary.Read(r, binary.LittleEndian, &z.zydisHeader); err != nil {
		return nil, err
	}
	z.operands = make([]zydisOperand, z.Count)
	if err := binary.Read(r, binary.LittleEndian, z.operands); err != nil {
		return nil, err
	}
	_, err := r.Discard((maxOperands - len(z.operands)) * binary.Size(zydisOperand{}))
	return z, err
}

// disagreements keeps one example of each kind of disagreement.
type disagreements map[string]string

func (d disagreements) add(kind string, code []byte, detail string) {
	if _, seen := d[kind]; !seen {
		d[kind] = fmt.Sprintf("%x (%s): %s", code, Format(code, oracleAddr), detail)
	}
}

func (d disagreements) report(t *testing.T) {
	t.Helper()
	for _, kind := range slices.Sorted(maps.Keys(d)) {
		t.Errorf("%s: %s", kind, d[kind])
	}
}

// agreeWithZydis checks the effects of instructions that we decode.
func agreeWithZydis(t *testing.T, codes [][]byte) {
	wrong := disagreements{}
	var decoder Decoder
	for code, z := range askZydis(t, codes) {
		in, err := decoder.Decode(code, oracleAddr)
		require.NoError(t, err)
		switch {
		case beyondZydis(code, &in):
		case z.Len == 0 && in.IsOpaque(): // it is copied as it is, so a bad register number still faults
		case z.Len == 0:
			wrong.add("invalid "+in.Op.String(), code, "Zydis refuses it")
		default:
			for _, difference := range differences(&in, z) {
				aspect, detail, _ := strings.Cut(difference, ":")
				wrong.add(aspect+" "+in.Op.String(), code, detail)
			}
		}
	}
	wrong.report(t)
}

// beyondZydis picks out what Zydis 4.0 cannot judge. The objdump tests cover both cases.
func beyondZydis(code []byte, in *Inst) bool {
	// It takes a SIB byte with no base for one with r13d, if REX.B and a 67 prefix are present.
	if in.Mem.Addr32 && in.MemArg() >= 0 && in.Mem.Base == NoReg {
		return true
	}
	// AVX-IFMA is newer than it is.
	return strings.HasPrefix(in.Op.String(), "vpmadd52") && code[in.ModRMOff-4] == 0xC4
}
