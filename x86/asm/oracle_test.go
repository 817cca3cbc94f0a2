package asm_test

import (
	"debug/elf"
	"testing"

	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
	"hoist/x86"
	"hoist/x86/asm"
)

const intelSyntax = ".intel_syntax noprefix\n"

// sectionOf returns the bytes of a section of an ELF file.
func sectionOf(t testing.TB, path, name string) []byte {
	t.Helper()
	file, err := elf.Open(path)
	require.NoError(t, err)
	defer file.Close()
	section := file.Section(name)
	require.NotNil(t, section, name)
	data, err := section.Data()
	require.NoError(t, err)
	return data
}

// gnuText returns the .text that GNU as makes of source.
func gnuText(t testing.TB, source string) []byte {
	t.Helper()
	return sectionOf(t, testprog.BuildText(t, "as", "oracle.s", intelSyntax+source), ".text")
}

func newAssembler(name string) *asm.Assembler { return asm.New(asm.Named(name), ".text") }

func finish(t testing.TB, a *asm.Assembler) *asm.Object {
	t.Helper()
	object, err := a.Finish()
	require.NoError(t, err)
	return object
}

// contents returns a resolved section, written over bytes that are not zero.
func contents(t testing.TB, l *asm.Linker, section string) []byte {
	t.Helper()
	buf := make([]byte, l.Section(section).FileSize)
	for i := range buf {
		buf[i] = 0xaa
	}
	require.NoError(t, l.Write(section, buf))
	return buf
}

// linkText returns the .text of objects that have no other section.
func linkText(t testing.TB, at x86.Addr, objects ...*asm.Object) []byte {
	t.Helper()
	l := asm.Link(objects)
	l.Place(".text", at)
	require.NoError(t, l.Resolve())
	return contents(t, l, ".text")
}
