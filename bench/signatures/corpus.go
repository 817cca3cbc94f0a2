package main

import (
	"bytes"
	"embed"
	"fmt"
	"os/exec"
	"path/filepath"
)

// debianBinaries are scored against the DWARF in their debug packages.
var debianBinaries = []string{
	"/usr/lib/x86_64-linux-gnu/libc.so.6",             // libc6-dbg
	"/usr/bin/x86_64-linux-gnu-ld.gold",               // binutils-x86-64-linux-gnu-dbg
	"/usr/lib/x86_64-linux-gnu/libbfd-2.40-system.so", // libbinutils-dbg
	"/usr/lib/libcupt4.so.2",                          // cupt-dbg
	"/usr/bin/lua5.4",                                 // liblua5.4-0-dbg
	"/usr/lib/x86_64-linux-gnu/debug/libstdc++.so.6",  // libstdc++6-12-dbg, which is not optimised
}

//go:embed testdata/stb.c testdata/rapidjson.cc
var drivers embed.FS

// A build is one way to compile a driver.
type build struct {
	name, source string
	command      []string
}

var builds = []build{
	{"stb-gcc", "stb.c", []string{"gcc", "-xc"}},
	{"stb-clang", "stb.c", []string{"clang", "-xc"}},
	{"rapidjson-gcc", "rapidjson.cc", []string{"g++", "-xc++"}},
	{"rapidjson-clang", "rapidjson.cc", []string{"clang++", "-xc++", "-fstandalone-debug"}},
}

// compile builds the driver in dir at one level of optimisation, and returns the program's path.
func (b build) compile(dir string, level int) (string, error) {
	source, err := drivers.ReadFile("testdata/" + b.source)
	if err != nil {
		return "", err
	}
	optimise := fmt.Sprintf("-O%d", level)
	path := filepath.Join(dir, b.name+optimise)
	cmd := exec.Command(b.command[0], b.command[1:]...)
	cmd.Args = append(cmd.Args, "-g", optimise, "-w", "-o", path, "-", "-lm")
	cmd.Stdin = bytes.NewReader(source)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", filepath.Base(path), err, out)
	}
	return path, nil
}

// buildCorpus compiles the drivers in dir and returns the paths of the whole corpus.
func buildCorpus(dir string) ([]string, error) {
	const levels = 4
	paths := debianBinaries
	for _, b := range builds {
		for level := range levels {
			path, err := b.compile(dir, level)
			if err != nil {
				return nil, err
			}
			paths = append(paths, path)
		}
	}
	return paths, nil
}
