package workload

import (
	"crypto/sha256"
	"debug/elf"
	"embed"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"hoist/bench"
)

//go:embed programs
var programs embed.FS

// A Folder keeps inputs and built drivers between runs. Each file is named after what it is made
// from, so none goes stale.
type Folder string

// A driver is a program that is built from a file of the programs folder.
type driver struct {
	source, flags string
	writable      bool // its code is loaded writable
	described     bool // it is built with -g, not stripped
}

// file returns the path of a generated input, or of a copy of one of the programs.
func (f Folder) file(name string, size int) (string, error) {
	content, err := contentOf(name, size)
	if err != nil {
		return "", err
	}
	path, present := f.entry(name, content)
	if present {
		return path, nil
	}
	return path, renameio.WriteFile(path, content, 0o644)
}

func contentOf(name string, size int) ([]byte, error) {
	switch name {
	case "text":
		return text(size), nil
	case "records":
		return records(size)
	}
	content, err := programs.ReadFile("programs/" + name)
	// For the languages that have no arguments to take it from.
	return []byte(strings.ReplaceAll(string(content), "@SIZE@", fmt.Sprint(size))), err
}

func (f Folder) entry(name string, recipe []byte) (path string, present bool) {
	digest := sha256.Sum256(recipe)
	extension := filepath.Ext(name)
	path = filepath.Join(string(f), fmt.Sprintf("%s-%x%s", strings.TrimSuffix(name, extension), digest[:4], extension))
	_, err := os.Stat(path)
	return path, err == nil
}

const memorySanitizer = "-fsanitize=memory"

// build returns the path of a compiled driver.
func (f Folder) build(d driver, extra ...string) (string, error) {
	source, err := f.file(d.source, 0)
	if err != nil {
		return "", err
	}
	name, language, _ := strings.Cut(d.source, ".")
	compiler := map[string]string{"c": "gcc", "cc": "g++"}[language]
	if slices.Contains(extra, memorySanitizer) {
		compiler = map[string]string{"c": "clang", "cc": "clang++"}[language]
		if language == "cc" {
			extra = append(extra, "-std=gnu++17") // as is gcc's default
		}
	}
	symbols := "-s"
	if d.described {
		symbols = "-g"
	}
	argv := slices.Concat([]string{compiler, symbols, source}, strings.Fields(d.flags), extra)
	path, present := f.entry(name, fmt.Append(nil, argv, d.writable))
	if present {
		return path, nil
	}
	partial := fmt.Sprint(path, ".", os.Getpid())
	if _, err := (bench.Command{Argv: append(argv, "-o", partial)}).Succeed(); err != nil {
		return "", err
	}
	if d.writable {
		if err := MakeCodeWritable(partial); err != nil {
			return "", err
		}
	}
	return path, os.Rename(partial, path)
}

// MakeCodeWritable sets the flag that the linker's -N would, which cannot link dynamically.
func MakeCodeWritable(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var header elf.Header64
	if _, err := binary.Decode(content, binary.LittleEndian, &header); err != nil {
		return err
	}
	segments := make([]elf.Prog64, header.Phnum)
	if _, err := binary.Decode(content[header.Phoff:], binary.LittleEndian, segments); err != nil {
		return err
	}
	for i, segment := range segments {
		if elf.ProgType(segment.Type) == elf.PT_LOAD && elf.ProgFlag(segment.Flags)&elf.PF_X != 0 {
			segments[i].Flags |= uint32(elf.PF_W)
		}
	}
	if _, err := binary.Encode(content[header.Phoff:], binary.LittleEndian, segments); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o755)
}

const compilerProper = "cc1plus"

// CompilerProper returns the path of g++'s cc1plus.
func CompilerProper() (string, error) {
	out, err := exec.Command("g++", "-print-prog-name="+compilerProper).Output()
	if err != nil {
		return "", fmt.Errorf("finding %s: %w", compilerProper, err)
	}
	return strings.TrimSpace(string(out)), nil
}
