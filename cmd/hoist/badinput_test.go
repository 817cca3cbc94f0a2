package main

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/abi"
	"hoist/internal/testprog"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

const emptyMain = "int main(void) { return 0; }\n"

var (
	translating = []string{"run", "translate"}
	inspecting  = []string{"plan", "calls", "memssa"}
	reading     = slices.Concat(inspecting, []string{"translate"})
	allCommands = slices.Concat(inspecting, translating)
)

// capped gives a file to a command that has 2 GB of memory and 10 seconds of CPU.
func capped(t *testing.T, command, path string, flags ...string) testprog.Outcome {
	t.Helper()
	if command == "translate" {
		flags = append(flags, "-o", filepath.Join(t.TempDir(), "out"))
	}
	const script = `ulimit -d 2000000 && ulimit -t 10 && exec hoist "$@"`
	return testprog.Run(t, slices.Concat([]string{"sh", "-c", script, "sh", command}, flags, []string{path})...)
}

// assertRefused asserts that each command prints only one line, which names the file and the cause.
func assertRefused(t *testing.T, commands []string, path, cause string) {
	t.Helper()
	for _, command := range commands {
		got := capped(t, command, path)
		assert.Regexp(t, `^hoist: .*`+cause+`.*\n$`, got.Stderr, command)
		assert.Contains(t, got.Stderr, path, command)
		assert.Equal(t, testprog.Outcome{Stderr: got.Stderr, Status: abi.OwnFailure}, got, command)
	}
}

func assertAccepted(t *testing.T, commands []string, path string) {
	t.Helper()
	for _, command := range commands {
		got := capped(t, command, path)
		assert.Equal(t, testprog.Outcome{Stdout: got.Stdout}, got, command)
	}
}

func executable(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "input")
	require.NoError(t, os.WriteFile(path, content, 0o755))
	return path
}

func contents(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

// A specimen is an ELF file whose headers a test may damage.
type specimen struct {
	elf.Header64
	progs    []elf.Prog64
	sections []elf.Section64
	raw      []byte
	size     int64 // if set, the file is cut or padded to it
}

func (s *specimen) prog(kind elf.ProgType) *elf.Prog64 {
	for i, p := range slices.Backward(s.progs) {
		if elf.ProgType(p.Type) == kind {
			return &s.progs[i]
		}
	}
	return nil
}

func (s *specimen) symtab() *elf.Section64 {
	return &s.sections[slices.IndexFunc(s.sections, func(h elf.Section64) bool { return h.Type == uint32(elf.SHT_SYMTAB) })]
}

// add appends records to the file, and returns their offset and size.
func (s *specimen) add(records any) (offset, size uint64) {
	offset = uint64(len(s.raw))
	s.raw, _ = binary.Append(s.raw, binary.LittleEndian, records)
	return offset, uint64(len(s.raw)) - offset
}

// addLoaded is add for records that the last segment is to hold, with padding. It returns their address.
func (s *specimen) addLoaded(records any, padding uint64) (addr, size uint64) {
	offset, size := s.add(records)
	last := s.prog(elf.PT_LOAD)
	s.size = int64(offset + size + padding)
	last.Filesz = uint64(s.size) - last.Off
	last.Memsz = last.Filesz
	return last.Vaddr + offset - last.Off, size
}

// altered writes a changed copy of an ELF file.
func altered(t *testing.T, original string, change func(*specimen)) string {
	s := &specimen{raw: contents(t, original)}
	transfer := func(code func([]byte, binary.ByteOrder, any) (int, error), offset uint64, records any) {
		_, err := code(s.raw[offset:], binary.LittleEndian, records)
		require.NoError(t, err)
	}
	transfer(binary.Decode, 0, &s.Header64)
	s.progs, s.sections = make([]elf.Prog64, s.Phnum), make([]elf.Section64, s.Shnum)
	before := s.Header64
	transfer(binary.Decode, before.Phoff, s.progs)
	transfer(binary.Decode, before.Shoff, s.sections)
	change(s)
	transfer(binary.Encode, before.Phoff, s.progs)
	transfer(binary.Encode, before.Shoff, s.sections)
	transfer(binary.Encode, 0, &s.Header64)
	path := executable(t, s.raw)
	if s.size > 0 {
		require.NoError(t, os.Truncate(path, s.size))
	}
	return path
}

func TestDamagedAndOversizedFiles(t *testing.T) {
	testprog.SkipIfShort(t)
	good := testprog.BuildText(t, "gcc", "good.c", emptyMain)
	for cause, change := range map[string]func(*specimen){
		"not an ELF file":                 func(s *specimen) { s.Ident[1] = 'X' },
		"truncated.* within its header":   func(s *specimen) { s.size = 20 },
		"truncated.* its program headers": func(s *specimen) { s.size = 100 },
		"truncated.* within the segment":  func(s *specimen) { s.size = 0x1010 },
		"32-bit":                          func(s *specimen) { s.Ident[elf.EI_CLASS] = byte(elf.ELFCLASS32) },
		"another processor.*AARCH64":      func(s *specimen) { s.Machine = uint16(elf.EM_AARCH64) },
		"core dump":                       func(s *specimen) { s.Type = uint16(elf.ET_CORE) },
		"packed with UPX":                 func(s *specimen) { copy(s.raw[int(s.Phoff)+binary.Size(s.progs)+4:], "UPX!") },
		"damaged.* segments overlap":      func(s *specimen) { s.prog(elf.PT_LOAD).Vaddr = 0 },
		"damaged.* impossible size":       func(s *specimen) { s.prog(elf.PT_LOAD).Memsz = 1 << 63 },
		"damaged.* dynamic segment":       func(s *specimen) { s.prog(elf.PT_DYNAMIC).Vaddr = 1 << 40 },
		"damaged.*(frame|unwind)":         func(s *specimen) { s.raw[s.prog(elf.PT_GNU_EH_FRAME).Off] = 9 },
		"too large: .* bytes in the file": func(s *specimen) { s.size = image.MaxFileSize + 1 },
		"too large: .* program headers":   func(s *specimen) { s.Phnum = 2000 },
		"too large: .* symbols":           tooManySymbols,
		"too large: .* bytes of names":    tooManyNames,
		"too large: .* relocations":       tooManyRelocations,
		"too large: .* dynamic entries":   tooManyDynamicEntries,
		"too large: .* bytes in segments": tooManyMappings,
	} {
		t.Run(cause, func(t *testing.T) { assertRefused(t, allCommands, altered(t, good, change), cause) })
	}
	for cause, change := range map[string]func(*specimen){
		"damaged.* entry point":      func(s *specimen) { s.Entry = 8 },
		"damaged.* is not aligned":   func(s *specimen) { s.progs[slices.IndexFunc(s.progs, isCode)].Off++ },
		"too large.* more than 2 GB": func(s *specimen) { s.prog(elf.PT_LOAD).Memsz = 1 << 40 },
	} {
		t.Run(cause, func(t *testing.T) {
			path := altered(t, good, change)
			assertRefused(t, translating, path, cause)
			assertAccepted(t, inspecting, path)
		})
	}
}

func isCode(p elf.Prog64) bool { return elf.ProgFlag(p.Flags)&elf.PF_X != 0 }

func tooManySymbols(s *specimen) {
	s.symtab().Size = (image.MaxSymbols + 1) * elf.Sym64Size
	s.size = int64(s.symtab().Off + s.symtab().Size)
}

func tooManyNames(s *specimen) {
	symbols, names := s.symtab(), &s.sections[s.symtab().Link]
	names.Off, names.Size = s.add(bytes.Repeat([]byte("x"), 1<<20))
	symbols.Off, symbols.Size = s.add(slices.Repeat([]elf.Sym64{{Name: 1}}, 1000))
}

func (s *specimen) setDynamic(entries []elf.Dyn64, padding uint64) {
	dynamic := s.prog(elf.PT_DYNAMIC)
	dynamic.Vaddr, dynamic.Filesz = s.addLoaded(entries, padding)
}

func tooManyRelocations(s *specimen) {
	size := uint64((image.MaxRelocs + 1) * binary.Size(elf.Rela64{}))
	s.setDynamic([]elf.Dyn64{{Tag: int64(elf.DT_RELA), Val: s.prog(elf.PT_LOAD).Vaddr}, {Tag: int64(elf.DT_RELASZ), Val: size}}, size)
}

func tooManyDynamicEntries(s *specimen) {
	s.setDynamic(slices.Repeat([]elf.Dyn64{{Tag: int64(elf.DT_DEBUG)}}, 70_000), 0)
}

func tooManyMappings(s *specimen) {
	const size = 1 << 20
	mappings := make([]elf.Prog64, 1000)
	for i := range mappings {
		mappings[i] = elf.Prog64{Type: uint32(elf.PT_LOAD), Vaddr: uint64(i * size), Filesz: size, Memsz: size}
	}
	s.Phoff, _ = s.add(mappings)
	s.Phnum, s.size = uint16(len(mappings)), size
}

// freestanding builds a program with an allocator and no libraries, which is quick to translate.
func freestanding(t *testing.T, assembly string, flags ...string) string {
	const start = `
		.globl _start, malloc, free
		.type malloc, @function; malloc: .nops 8; ret
		.type free, @function; free: .nops 8; ret
		.type _start, @function; _start:
		`
	const exit = "\nmov $231, %eax; xor %edi, %edi; syscall; hlt\n"
	return testprog.BuildText(t, "gcc", "bare.s", start+assembly+exit, append(flags, "-nostdlib", "-static", "-Wl,-z,noexecstack")...)
}

func TestTooMuchCode(t *testing.T) {
	testprog.SkipIfShort(t)
	far := freestanding(t, `.section .far, "ax"; ret; .text`, "-Wl,--section-start=.far=0x70000000")
	assertRefused(t, allCommands, far, "too large: .* from the first instruction to the last")

	dense := altered(t, freestanding(t, ".data; .byte 0; .text"), func(s *specimen) {
		const pushRAX = 0x50
		s.addLoaded(bytes.Repeat([]byte{pushRAX}, cfg.MaxInsts), 0)
		s.prog(elf.PT_LOAD).Flags, s.Shnum = uint32(elf.PF_R|elf.PF_X), 0
	})
	assertRefused(t, []string{"plan"}, dense, `too large: more than \d+ instructions`)
}

func TestOddButSoundFiles(t *testing.T) {
	testprog.SkipIfShort(t)
	sectionless := altered(t, testprog.BuildText(t, "gcc", "good.c", emptyMain), func(s *specimen) { s.Shoff = 1 << 62 })
	assertAccepted(t, slices.Concat(inspecting, []string{"run"}), sectionless)

	good := freestanding(t, ".bss; .zero 8; .text")
	for name, change := range map[string]func(*specimen){
		"huge bss":            func(s *specimen) { s.prog(elf.PT_LOAD).Memsz = 1 << 30 },
		"huge alignment":      func(s *specimen) { s.prog(elf.PT_LOAD).Align = 1 << 62 },
		"bss beyond the file": func(s *specimen) { s.prog(elf.PT_LOAD).Off += 1 << 40 },
	} {
		t.Run(name, func(t *testing.T) {
			path := altered(t, good, change)
			out := path + ".checked"
			assertAccepted(t, inspecting, path)
			testprog.Output(t, "hoist", "translate", path, "-o", out)
			assert.Less(t, len(contents(t, out)), 4<<20)
			assert.Zero(t, testprog.Run(t, out))
		})
	}
}

func TestFunctionTooLargeToOptimiseIsChecked(t *testing.T) {
	testprog.SkipIfShort(t)
	const function = `
		.rept 70000; inc %rbx; inc %rbp; inc %r12; .endr
		mov $8, %edi; call malloc
		.rept 100; incq (%rax); .endr
		movb $1, 8(%rax)`
	path := freestanding(t, function)
	assert.Contains(t, capped(t, "plan", path, "--func=_start").Stdout, "_start: level local")
	got := testprog.RunChecked(t, path)
	assert.Regexp(t, `heap-buffer-overflow.*\nWRITE of size 1`, got.Stderr)
	assert.Equal(t, 1, got.Status)
}

func TestFilesThatAreNoPrograms(t *testing.T) {
	object := testprog.BuildText(t, "gcc", "object.c", emptyMain, "-c")
	assertRefused(t, allCommands, executable(t, contents(t, object)), "object file")
	debugFile := testprog.BuildText(t, "gcc", "debug.c", emptyMain, "-g")
	testprog.Output(t, "objcopy", "--only-keep-debug", debugFile)
	assertRefused(t, allCommands, debugFile, "separate debug file")
	library := testprog.BuildText(t, "gcc", "library.c", emptyMain, "-shared")
	assertRefused(t, translating, library, "a shared library, not a program")

	// To run, these are what they are to a shell.
	folder, empty := t.TempDir(), executable(t, nil)
	testprog.Output(t, "mkfifo", "-m", "755", folder+"/pipe")
	for path, want := range map[string]struct {
		cause     string
		runStatus int
	}{
		empty:               {"empty file", 0},
		folder:              {"is a directory", 126},
		folder + "/pipe":    {"not a regular file", 126},
		"/dev/zero":         {"not a regular file", 126},
		folder + "/missing": {"no such file", 127},
	} {
		assertRefused(t, reading, path, want.cause)
		got := capped(t, "run", path)
		assert.Equal(t, want.runStatus, got.Status, path)
		assert.Equal(t, min(want.runStatus, 1), strings.Count(got.Stderr, "\n"), got.Stderr)
	}
}

func TestProgramsThatCheckThemselves(t *testing.T) {
	testprog.SkipIfShort(t)
	for _, build := range [][]string{
		{"gcc", "-fsanitize=address"},
		{"gcc", "-fsanitize=address", "-static-libasan", "-s"},
		{"gcc", "-fsanitize=leak"},
		{"gcc", "-fsanitize=thread", "-static-libtsan", "-s"},
	} {
		assertRefused(t, translating, testprog.BuildText(t, build[0], "sanitized.c", emptyMain, build[1:]...), "built with a sanitizer")
	}
	assertAccepted(t, inspecting, testprog.BuildText(t, "gcc", "sanitized.c", emptyMain, "-fsanitize=address"))

	own := filepath.Join(t.TempDir(), "own")
	testprog.Output(t, "hoist", "translate", freestanding(t, ""), "-o", own)
	assertRefused(t, translating, own, "already translated")
	assertAccepted(t, inspecting, own)
}

func TestDumpedProgram(t *testing.T) {
	const source = "void *sbrk(long); char heap[4096] = {1}; void _start(void) { sbrk(heap[0]); }"
	build := func(flags ...string) string {
		return testprog.BuildText(t, "gcc", "dumped.c", source, append(flags, "-no-pie", "-nostartfiles", "-rdynamic")...)
	}
	assert.Zero(t, testprog.Run(t, "hoist", "translate", build(), "-o", filepath.Join(t.TempDir(), "out")).Status)
	script := filepath.Join(t.TempDir(), "dumped.ld")
	require.NoError(t, os.WriteFile(script, []byte("SECTIONS { .dump : { __bss_start = heap; } } INSERT AFTER .bss;"), 0o644))
	assertRefused(t, translating, build("-Wl,-T,"+script), "dumped with a heap")
}

func TestMissingLibrary(t *testing.T) {
	library := testprog.BuildText(t, "gcc", "library.c", "", "-shared")
	program := testprog.BuildText(t, "gcc", "program.c", emptyMain, "-Wl,--no-as-needed", library)
	require.NoError(t, os.Remove(library))
	assertRefused(t, []string{"translate"}, program, "needs "+library+": library not found")
	assertAccepted(t, inspecting, program)
	got := testprog.RequireAsNative(t, program)
	assert.Regexp(t, `^.*`+library+`: cannot open shared object file.*\n$`, got.Stderr)
	assert.Equal(t, 127, got.Status)
}

func TestDamagedLibrary(t *testing.T) {
	testprog.SkipIfShort(t)
	library := testprog.BuildText(t, "gcc", "library.c", "int one(void) { return 1; }", "-shared")
	program := testprog.BuildText(t, "gcc", "program.c", emptyMain, "-Wl,--no-as-needed", library)
	good := executable(t, contents(t, library))
	for _, damage := range []struct {
		cause  string
		change func(*specimen)
		status int
	}{
		{"truncated", func(s *specimen) { s.size = 0x1010 }, abi.OwnFailure},
		{"damaged.* dynamic segment", func(s *specimen) { s.prog(elf.PT_DYNAMIC).Vaddr = 1 << 40 }, abi.OwnFailure},
		// The loader does not mind this one.
		{"damaged.*(frame|unwind)", func(s *specimen) { s.raw[s.prog(elf.PT_GNU_EH_FRAME).Off] = 9 }, 0},
	} {
		require.NoError(t, os.Rename(altered(t, good, damage.change), library))
		got := capped(t, "run", program)
		assert.Regexp(t, `^hoist: .*`+library+`: `+damage.cause+`.*\n$`, got.Stderr)
		assert.Equal(t, damage.status, got.Status, damage.cause)
	}
}

func TestBadInterpreter(t *testing.T) {
	testprog.SkipIfShort(t)
	for interpreter, cause := range map[string]string{
		t.TempDir() + "/missing":                             "loader",
		executable(t, []byte("text")):                        "not an ELF file",
		testprog.BuildText(t, "gcc", "dynamic.c", emptyMain): "not a dynamic loader",
	} {
		program := testprog.BuildText(t, "gcc", "program.c", emptyMain, "-Wl,--dynamic-linker="+interpreter)
		assertAccepted(t, inspecting, program)
		for _, command := range translating {
			got := capped(t, command, program)
			assert.Regexp(t, `^hoist: .*`+cause+`.*\n$`, got.Stderr, command)
			assert.Contains(t, got.Stderr, interpreter, command)
			assert.Equal(t, abi.OwnFailure, got.Status, command)
		}
	}
}
