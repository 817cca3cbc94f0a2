package x86

import (
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

var sweepDepth = flag.Int("sweep", 2, "multiplies the number of encodings that the sweeps try")

// sweep makes up encodings. It goes through the opcodes in order and draws the other fields.
type sweep struct {
	*rand.Rand
	codes [][]byte
}

func newSweep() *sweep { return &sweep{Rand: rand.New(rand.NewPCG(1, uint64(*sweepDepth)))} }

// rarely returns random bits under mask one time in n, and otherwise 0.
func (s *sweep) rarely(n int, mask byte) byte {
	if s.IntN(n) != 0 {
		return 0
	}
	return byte(s.Uint32()) & mask
}

// add completes an encoding with random bytes, and sometimes with a stray prefix.
func (s *sweep) add(code ...byte) {
	if s.IntN(6) == 0 {
		strays := []byte{0x67, 0x67, 0x64, 0x65, 0x2E, 0x3E, 0xF0, 0xF0, 0x66, 0xF2, 0xF3, 0x48}
		code = append([]byte{strays[s.IntN(len(strays))]}, code...)
	}
	for len(code) < MaxLen {
		code = append(code, byte(s.Uint32()))
	}
	s.codes = append(s.codes, code)
}

// modRM favours registers and SIB bytes more than chance does.
func (s *sweep) modRM() byte {
	b := byte(s.Uint32())
	return [...]byte{b | 0xC0, b&^7 | 4, b}[s.IntN(3)]
}

func (s *sweep) legacy(prefix, escape []byte, opcode, modRM byte) {
	code := append([]byte{}, prefix...)
	if s.IntN(2) == 0 {
		code = append(code, 0x40|s.rarely(1, 15))
	}
	s.add(append(append(code, escape...), opcode, modRM)...)
}

// agree checks the encodings that we accept against both oracles.
func (s *sweep) agree(t *testing.T) {
	var accepted instructionSet
	for _, code := range s.codes {
		if in, err := Decode(code, 0); err == nil {
			accepted.add(code[:in.Len])
		}
	}
	require.Greater(t, len(accepted.codes), 10_000)
	accepted.agree(t)
	s.complete(t)
}

func TestLegacySweep(t *testing.T) {
	testprog.SkipIfShort(t)
	s := newSweep()
	for _, prefix := range [][]byte{{}, {0x66}, {0xF2}, {0xF3}, {0x66, 0xF2}, {0xF3, 0x66}, {0xF2, 0xF0}, {0xF3, 0xF0}} {
		for _, escape := range [][]byte{{}, {0x0F}, {0x0F, 0x38}, {0x0F, 0x3A}} {
			for i := range 256 * 24 * *sweepDepth {
				s.legacy(prefix, escape, byte(i), s.modRM())
			}
		}
		// In these groups the whole ModRM byte chooses the instruction.
		for i := range 256 * *sweepDepth {
			for opcode := range byte(8) {
				s.legacy(prefix, nil, 0xD8+opcode, byte(i))
			}
			s.legacy(prefix, nil, 0xC6, byte(i))
			s.legacy(prefix, nil, 0xC7, byte(i))
			for _, opcode := range []byte{0x01, 0x1E, 0xA6, 0xA7, 0xAE, 0xC7} {
				s.legacy(prefix, []byte{0x0F}, opcode, byte(i))
			}
		}
	}
	s.agree(t)
}

// payload returns the byte with W, vvvv, L and pp.
func (s *sweep) payload(pp byte) byte { return (s.rarely(1, 0x84) | 0x78 | pp) ^ s.rarely(2, 0x78) }

func TestVEXAndXOPSweep(t *testing.T) {
	testprog.SkipIfShort(t)
	s := newSweep()
	for i := range 256 * 4 * 48 * *sweepDepth {
		opcode, pp := byte(i), byte(i>>8&3)
		for opMap := range byte(3) {
			s.add(0xC4, (0xE0|map0F+opMap)^s.rarely(2, 0xE0)^s.rarely(30, 0x1F), s.payload(pp), opcode, s.modRM())
			if pp == 0 || s.IntN(8) == 0 {
				s.add(0x8F, (0xE0|mapXOP8+opMap)^s.rarely(2, 0xE0), s.payload(pp), opcode, s.modRM())
			}
		}
		s.add(0xC5, s.payload(pp), opcode, s.modRM())
	}
	s.agree(t)
}

func TestEVEXSweep(t *testing.T) {
	testprog.SkipIfShort(t)
	s := newSweep()
	for i := range 256 * 4 * 96 * *sweepDepth {
		for _, opMap := range []byte{1, 2, 3, 5, 6} {
			p0 := (0xF0 | opMap) ^ s.rarely(2, 0xF0) ^ s.rarely(30, 0x0F)
			p1 := (s.payload(byte(i>>8&3)) | 4) ^ s.rarely(30, 4)
			p2 := 8 ^ s.rarely(4, 8) | byte(s.IntN(3))<<5 | s.rarely(10, 0x60) | s.rarely(2, 0x90) | s.rarely(1, 7)&^s.rarely(2, 7)
			s.add(0x62, p0, p1, p2, byte(i), s.modRM())
		}
	}
	s.agree(t)
}
