package main

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"image"
	"image/color/palette"
	"image/gif"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hoist/bench/debian"
	"hoist/bench/process"
)

//go:embed targets
var sources embed.FS

// A target is a parser with a function in the style of libFuzzer.
type target struct {
	name, source string
	seeds        func() [][]byte
	library      *library // nil if the parser is all in headers
}

// A library is built by CMake from the Debian source package of its target's name.
type library struct {
	link            string
	prefix, without string // the options to turn off, and what their names start with
}

const (
	jsonSeed = `{"name": "a\u00e9\n", "list": [1, -2.5e3, true, null], "empty": {}}`
	xmlSeed  = `<?xml version="1.0"?><!DOCTYPE a [<!ELEMENT a ANY><!ENTITY e "text">]><a xmlns:n="u" n:b="c">&e;<!-- d --><f/><![CDATA[g]]></a>`
)

var targets = []target{
	{name: "stb_image", source: "stb_image.c", seeds: imageSeeds},
	{name: "rapidjson", source: "rapidjson.cc", seeds: textSeed(jsonSeed)},
	{name: "libxml2", source: "libxml2.c", seeds: textSeed(xmlSeed), library: &library{
		link: "-lxml2", prefix: "LIBXML2_WITH_",
		without: "C14N CATALOG DEBUG DOCB FTP HTML HTTP ICONV LZMA MODULES PROGRAMS PYTHON SCHEMAS SCHEMATRON TESTS WRITER XINCLUDE XPATH XPTR ZLIB",
	}},
	{name: "nlohmann", source: "nlohmann.cc", seeds: textSeed(jsonSeed)},
	{name: "libyaml", source: "libyaml.c", seeds: textSeed("a: &b [1, {c: 'd'}]\ne: |\n  f\ng:\n- !h \"i\\n\"\n- *b # j\n"), library: &library{link: "-lyaml", without: "BUILD_TESTING"}},
}

func textSeed(text string) func() [][]byte { return func() [][]byte { return [][]byte{[]byte(text)} } }

func imageSeeds() [][]byte {
	picture := image.NewPaletted(image.Rect(0, 0, 8, 8), palette.WebSafe[:16])
	for i := range picture.Pix {
		picture.Pix[i] = uint8(i * 7 % 16)
	}
	var files [3]bytes.Buffer
	png.Encode(&files[0], picture)
	gif.Encode(&files[1], picture, nil)
	jpeg.Encode(&files[2], picture, nil)
	return [][]byte{files[0].Bytes(), files[1].Bytes(), files[2].Bytes()}
}

// A compiler makes one of the two builds. Both are clang at -O2.
type compiler struct {
	name, c, cxx string
	env          []string
}

var (
	plain = compiler{"plain", "clang", "clang++", nil}
	asan  = compiler{"asan", "afl-clang-fast", "afl-clang-fast++", []string{"AFL_USE_ASAN=1", "AFL_DONT_OPTIMIZE=1", "AFL_QUIET=1", "ASAN_OPTIONS=detect_leaks=0"}}
)

// afl-clang-fast defines the first macro itself, which turns off libxml2's random hashing. Without the second,
// it would count no edge of a function whose mangled name mentions std::__cxx11::string.
var commonFlags = []string{"-O2", "-w", "-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION", "-D_GLIBCXX_USE_CXX11_ABI=0"}

func (c compiler) run(dir string, argv ...string) error {
	_, err := process.Command{Dir: dir, Env: c.env}.Output(argv...)
	return err
}

// build makes a shared library for hoist, as a user would have it, or the faster static one for ASan. It returns the flags that use it.
func (l *library) build(name, dir string, c compiler) ([]string, error) {
	source, build := filepath.Join(dir, "source"), filepath.Join(dir, c.name+"-library")
	if err := process.FillOnce(source, func() error { return debian.Source(name, filepath.Join(dir, "apt"), source) }); err != nil {
		return nil, err
	}
	flags := []string{"-I" + filepath.Join(source, "include"), "-I" + build, "-L" + build, "-Wl,-rpath," + build, l.link}
	return flags, process.FillOnce(build, func() error {
		configure := []string{"cmake", "-S", source, "-B", build, "-DCMAKE_C_COMPILER=" + c.c, "-DCMAKE_C_FLAGS=" + strings.Join(commonFlags, " "),
			fmt.Sprint("-DBUILD_SHARED_LIBS=", c.name == plain.name), "-DCMAKE_SHARED_LINKER_FLAGS=-s"}
		for option := range strings.FieldsSeq(l.without) {
			configure = append(configure, "-D"+l.prefix+option+"=OFF")
		}
		if err := c.run(dir, configure...); err != nil {
			return err
		}
		return c.run(dir, "cmake", "--build", build, "--parallel", "2")
	})
}

// compile builds the target in dir, once, as a program with the given name.
func (t *target) compile(dir string, c compiler, name string, flags ...string) (string, error) {
	build := filepath.Join(dir, name)
	return filepath.Join(build, t.name), process.FillOnce(build, func() error {
		var library []string
		err := os.CopyFS(build, sources)
		if t.library != nil && err == nil {
			library, err = t.library.build(t.name, dir, c)
		}
		if err != nil {
			return err
		}
		linker := c.c
		if strings.HasSuffix(t.source, ".cc") {
			linker = c.cxx
		}
		return errors.Join(
			c.run(build, slices.Concat([]string{c.c, "-c", "targets/main.c"}, commonFlags, flags)...),
			c.run(build, slices.Concat([]string{linker, "-o", t.name, "main.o", "targets/" + t.source}, commonFlags, library, []string{"-lm"})...))
	})
}

// programs returns the ASan build and the translation of the stripped plain one.
func (t *target) programs(dir, hoist string, hoistFlags []string, persistent bool) (built, translated string, err error) {
	if persistent {
		built, err = t.compile(dir, asan, "asan-persistent", "-DPERSISTENT")
	} else {
		built, err = t.compile(dir, asan, "asan-fork")
	}
	if err != nil {
		return "", "", err
	}
	original, err := t.compile(dir, plain, "plain")
	if err != nil {
		return "", "", err
	}
	stripped := original + ".stripped"
	translated = original + ".fork"
	translate := slices.Concat([]string{hoist, "translate", "--afl", stripped}, hoistFlags)
	if persistent {
		symbols, _ := process.Command{}.Output("nm", original)
		found := regexp.MustCompile(`(\w+) T LLVMFuzzerTestOneInput`).FindStringSubmatch(symbols)
		if found == nil {
			return "", "", errors.New("nm does not show the function to fuzz")
		}
		translated, translate = original+".persistent", append(translate, "--afl-persistent=0x"+found[1])
	}
	return built, translated, errors.Join(plain.run(dir, "strip", "-o", stripped, original), plain.run(dir, append(translate, "-o", translated)...))
}

func (t *target) writeSeeds(dir string) error {
	err := os.MkdirAll(dir, 0o777)
	for i, seed := range t.seeds() {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), seed, 0o666))
	}
	return err
}
