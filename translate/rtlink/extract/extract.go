// Package extract takes the in-process runtime out of the Go compiler's listing. It gives the
// symbols that a set of roots reach, and fails if they reach anything of Go's own runtime.
package extract

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Package is the import path of the runtime.
const Package = "hoist/rt"

// Toolchain compiles the runtime, whichever Go builds hoist, because the listing's format, the flags
// and the registers that thunks set up are all internal to Go. The go command fetches it if need be.
const Toolchain = "go1.26.8"

// Object is compiled code and data that are not yet linked.
type Object struct {
	Sources string // digest of what was compiled
	Symbols []Symbol
}

// Kind says where a symbol belongs.
type Kind string

// The kinds of symbol. Initialised variables count as constants: the runtime never writes one.
const (
	Code     Kind = "code"
	Constant Kind = "constant"
	Zeroed   Kind = "zeroed"
)

// Symbol is a function or a variable.
type Symbol struct {
	Name   string
	Kind   Kind
	Size   int
	Data   []byte  `json:",omitempty"` // may be shorter than Size; the rest is zero
	Relocs []Reloc `json:",omitempty"`
}

// Reloc is a reference to Target+Addend: eight bytes absolute, or four relative to their own end.
type Reloc struct {
	Offset, Size int
	Target       string
	Addend       int64 `json:",omitempty"`
}

// The compiler is told to emit no bounds checks, nil checks or write barriers, since each would
// call into Go's runtime. Nor may it fuse instructions that need more than the x86-64 baseline.
const compilerFlags = "-S -B -wb=false -d=disablenil=1,pgoinlinecdfthreshold=99.9999,pgoinlinebudget=4000,alignhot=0"

// Compile compiles the runtime, whose source is in dir. supplied says which symbols the linker
// provides itself.
func Compile(dir string, roots []string, supplied func(name string) bool) (*Object, error) {
	sources, err := readSources(dir)
	if err != nil {
		return nil, err
	}
	profile, err := inliningProfile(sources)
	if err != nil {
		return nil, err
	}
	profileDir, err := os.MkdirTemp("", "hoist-inline")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(profileDir)
	profilePath := filepath.Join(profileDir, "profile")
	if err := os.WriteFile(profilePath, profile, 0o600); err != nil {
		return nil, err
	}
	build := exec.Command("go", "build", "-trimpath", "-gcflags=hoist/...="+compilerFlags+" '-pgoprofile="+profilePath+"'", ".")
	build.Dir, build.Env = dir, append(os.Environ(), "GOAMD64=v1", "CGO_ENABLED=0", "GOFLAGS=-buildvcs=false",
		"GOTOOLCHAIN="+Toolchain, "GOEXPERIMENT=", "GOOS=linux", "GOARCH=amd64")
	listing, err := build.CombinedOutput()
	if err != nil {
		diagnostic := regexp.MustCompile(`(?m)^(\S+\.go:\d+|go: ).*`)
		return nil, fmt.Errorf("compiling the runtime: %w\n%s", err, bytes.Join(diagnostic.FindAll(listing, -1), []byte("\n")))
	}
	digest := sha256.New()
	for _, s := range sources {
		digest.Write(s.text)
	}
	object := &Object{Sources: hex.EncodeToString(digest.Sum(nil))}
	object.Symbols, err = reach(parseListing(string(listing)), roots, supplied)
	return object, err
}

type source struct {
	pkg, path string
	text      []byte
}

// readSources reads the package in dir, and all of this module that it imports.
func readSources(dir string) (sources []source, err error) {
	list := exec.Command("go", "list", "-deps", "-f", `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.ImportPath}} {{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`)
	list.Dir = dir
	files, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("listing the runtime's packages: %w", err)
	}
	for line := range strings.Lines(string(files)) {
		pkg, path, _ := strings.Cut(strings.TrimSpace(line), " ")
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		sources = append(sources, source{pkg, path, bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))})
	}
	return sources, nil
}

var (
	kinds = map[string]Kind{
		"STEXT": Code, "SRODATA": Constant, "SDATA": Constant, "SNOPTRDATA": Constant, "SBSS": Zeroed, "SNOPTRBSS": Zeroed,
	}
)

func parseListing(listing string) map[string]*Symbol {
	// Not package variables: hoist links this package, and would compile them at every start.
	symbolLine := regexp.MustCompile(`^([^\t]*) (S[A-Z]+) (?:[a-z]+ )*size=(\d+)`)
	bytesLine := regexp.MustCompile(`^\t0x[0-9a-f]{4,}((?: [0-9a-f]{2}){1,16})  `)
	relocLine := regexp.MustCompile(`^\trel (\d+)\+([48]) t=(\S+) (.*)\+(-?\d+)$`)
	symbols := map[string]*Symbol{}
	current := &Symbol{}
	for line := range strings.SplitSeq(listing, "\n") {
		if m := symbolLine.FindStringSubmatch(line); m != nil {
			current = &Symbol{Name: m[1], Kind: kinds[m[2]], Size: number(m[3])}
			symbols[current.Name] = current
		} else if m := bytesLine.FindStringSubmatch(line); m != nil {
			data, _ := hex.DecodeString(strings.ReplaceAll(m[1], " ", ""))
			current.Data = append(current.Data, data...)
		} else if m := relocLine.FindStringSubmatch(line); m != nil {
			target := m[4]
			if m[3] != "R_CALL" && m[3] != "R_PCREL" && m[3] != "R_ADDR" {
				target += " by " + m[3] // no symbol has such a name, so reaching it is an error
			}
			current.Relocs = append(current.Relocs, Reloc{number(m[1]), number(m[2]), target, int64(number(m[5]))})
		}
	}
	return symbols
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func reach(all map[string]*Symbol, roots []string, supplied func(string) bool) ([]Symbol, error) {
	reached := map[string]bool{}
	var problems []error
	var visit func(name, from string)
	visit = func(name, from string) {
		symbol := all[name]
		switch {
		case reached[name] || supplied(name):
		case symbol == nil || symbol.Kind == "" || strings.HasPrefix(name, "type:") && symbol.Kind != Code:
			problems = append(problems, fmt.Errorf("%s needs %s, which the in-process runtime cannot have", from, name))
		default:
			reached[name] = true
			for _, r := range symbol.Relocs {
				visit(r.Target, name)
			}
		}
	}
	for _, root := range roots {
		visit(root, "the linker")
	}
	for name, symbol := range all {
		// A package whose variables need computing has an init function of more than a return.
		if strings.HasSuffix(name, ".init") && symbol.Size > 1 {
			problems = append(problems, fmt.Errorf("%s would have to run, but the in-process runtime is never initialised", name))
		}
	}
	var symbols []Symbol
	for _, name := range slices.Sorted(maps.Keys(reached)) {
		symbols = append(symbols, *all[name])
	}
	return symbols, errors.Join(problems...)
}
