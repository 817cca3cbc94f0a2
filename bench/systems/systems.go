package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"hoist/bench/debian"
	"hoist/bench/process"
)

// A system is a C library with its loader.
type system struct {
	name string
	// install fetches the system into a folder, unless it is there already.
	install func(dir string) (toolchain, error)
}

// A toolchain builds programs that use a system's loader and libraries where they lie, so that
// running them needs no privilege.
type toolchain struct {
	c, cxx  []string
	isMusl  bool     // which has no C++ library, no unwinder and no kernel headers here
	dynamic []string // flags for a dynamic link
}

var systems = []system{
	{"glibc-2.17", conda("2.17")},
	{"glibc-2.28", conda("2.28")},
	{"glibc-2.34", conda("2.34")},
	{"glibc-2.39", conda("2.39")},
	{"debian-13", debianSuite("trixie")},
	{"debian-sid", debianSuite("sid")},
	{"musl", installed(musl)},
	{"host", installed(host)},
}

var (
	host = toolchain{c: []string{"gcc"}, cxx: []string{"g++"}}
	musl = toolchain{c: []string{"musl-gcc"}, isMusl: true}
)

func systemNames() (names []string) {
	for _, s := range systems {
		names = append(names, s.name)
	}
	return names
}

func installed(tools toolchain) func(string) (toolchain, error) {
	return func(string) (toolchain, error) { return tools, nil }
}

// linkedTo names a loader, and folders for an RPATH, which unlike a RUNPATH also serves the
// libraries that the C library itself opens.
func linkedTo(loader string, folders ...string) []string {
	return []string{"-Wl,--dynamic-linker=" + loader, "-Wl,--disable-new-dtags,-rpath," + strings.Join(folders, ":")}
}

// conda gives one of conda-forge's sysroots, which are those of the RHEL family. It comes with a
// compiler, because the machine's own libstdc++ and libgcc need a newer glibc.
func conda(version string) func(string) (toolchain, error) {
	const target = "x86_64-conda-linux-gnu"
	return func(dir string) (toolchain, error) {
		lib, prefix := filepath.Join(dir, target, "sysroot", "lib64"), filepath.Join(dir, "bin", target)
		tools := toolchain{
			c: []string{prefix + "-gcc"}, cxx: []string{prefix + "-g++"},
			dynamic: linkedTo(filepath.Join(lib, "ld-linux-x86-64.so.2"), lib, filepath.Join(dir, "lib")),
		}
		return tools, process.FillOnce(dir, func() error {
			if _, err := exec.LookPath("micromamba"); err != nil {
				return errors.New("micromamba is needed to fetch this system from conda-forge, and is not on PATH")
			}
			_, err := (process.Command{}).Output("micromamba", "create", "--quiet", "--yes", "--root-prefix", filepath.Join(filepath.Dir(dir), "conda"),
				"--prefix", dir, "--override-channels", "--channel", "conda-forge", "sysroot_linux-64="+version, "gxx_impl_linux-64=13")
			return err
		})
	}
}

// debianSuite gives the libraries of a suite, for the machine's own compiler.
func debianSuite(suite string) func(string) (toolchain, error) {
	return func(dir string) (toolchain, error) {
		root := filepath.Join(dir, "root")
		lib := filepath.Join(root, "usr/lib/x86_64-linux-gnu")
		flags := []string{"--sysroot=" + root, "-B" + lib}
		tools := toolchain{
			c: slices.Concat(host.c, flags), cxx: slices.Concat(host.cxx, flags),
			dynamic: linkedTo(filepath.Join(lib, "ld-linux-x86-64.so.2"), lib),
		}
		return tools, process.FillOnce(dir, func() error {
			return errors.Join(
				debian.Unpack(suite, filepath.Join(dir, "apt"), root, "libc6", "libc6-dev", "linux-libc-dev", "libgcc-s1", "libstdc++6"),
				os.Symlink("usr/lib", filepath.Join(root, "lib")), os.Symlink("usr/lib64", filepath.Join(root, "lib64")))
		})
	}
}
