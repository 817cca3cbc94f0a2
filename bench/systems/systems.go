package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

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
	{"debian-13", debian("trixie")},
	{"debian-sid", debian("sid")},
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
		return tools, fetchOnce(dir, func() error {
			if _, err := exec.LookPath("micromamba"); err != nil {
				return errors.New("micromamba is needed to fetch this system from conda-forge, and is not on PATH")
			}
			_, err := output(process.Command{}, "micromamba", "create", "--quiet", "--yes", "--root-prefix", filepath.Join(filepath.Dir(dir), "conda"),
				"--prefix", dir, "--override-channels", "--channel", "conda-forge", "sysroot_linux-64="+version, "gxx_impl_linux-64=13")
			return err
		})
	}
}

// debian gives the libraries of a suite, for the machine's own compiler.
func debian(suite string) func(string) (toolchain, error) {
	return func(dir string) (toolchain, error) {
		root := filepath.Join(dir, "root")
		lib := filepath.Join(root, "usr/lib/x86_64-linux-gnu")
		flags := []string{"--sysroot=" + root, "-B" + lib}
		tools := toolchain{
			c: slices.Concat(host.c, flags), cxx: slices.Concat(host.cxx, flags),
			dynamic: linkedTo(filepath.Join(lib, "ld-linux-x86-64.so.2"), lib),
		}
		return tools, fetchOnce(dir, func() error {
			return errors.Join(
				unpackSuite(suite, filepath.Join(dir, "apt"), root, "libc6", "libc6-dev", "linux-libc-dev", "libgcc-s1", "libstdc++6"),
				os.Symlink("usr/lib", filepath.Join(root, "lib")), os.Symlink("usr/lib64", filepath.Join(root, "lib64")))
		})
	}
}

// unpackSuite unpacks packages into root. It gives apt a state of its own, in a scratch folder.
func unpackSuite(suite, scratch, root string, packages ...string) error {
	mirror, err := debianMirror()
	if err != nil {
		return err
	}
	sources := filepath.Join(scratch, "sources.list")
	source := fmt.Sprintf("deb [arch=amd64 target=Packages signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main\n", mirror, suite)
	if err := errors.Join(os.MkdirAll(filepath.Join(scratch, "lists/partial"), 0o777), os.MkdirAll(root, 0o777),
		os.WriteFile(sources, []byte(source), 0o666)); err != nil {
		return err
	}
	// The machine's hooks would refresh its own caches.
	settings := filepath.Join(scratch, "apt.conf")
	if err := os.WriteFile(settings, fmt.Appendf(nil, `#clear APT::Update;
		Dir::State %[1]q; Dir::State::Lists "lists"; Dir::State::Status "/dev/null"; Dir::Cache %[1]q;
		Dir::Etc::SourceList %[2]q; Dir::Etc::SourceParts "/dev/null"; APT::Default-Release "";
		`, scratch, sources), 0o666); err != nil {
		return err
	}
	for _, args := range [][]string{{"update", "--error-on=any"}, append([]string{"download"}, packages...)} {
		if _, err := output(process.Command{Dir: scratch}, append([]string{"apt-get", "-qq", "-c", settings}, args...)...); err != nil {
			return err
		}
	}
	archives, _ := filepath.Glob(filepath.Join(scratch, "*.deb"))
	for _, archive := range archives {
		if _, err := output(process.Command{}, "dpkg-deb", "--extract", archive, root); err != nil {
			return err
		}
	}
	return os.RemoveAll(scratch)
}

// debianMirror returns where apt gets the machine's own release.
func debianMirror() (string, error) {
	found, err := output(process.Command{}, "sh", "-c", `. /etc/os-release
		apt-get indextargets --format '$(REPO_URI)' 'Label: Debian'
		apt-get indextargets --format '$(REPO_URI)' --no-release-info "Release: $VERSION_CODENAME" 'Component: main'`)
	if mirrors := strings.Fields(found); len(mirrors) > 0 {
		return mirrors[0], nil
	}
	return "", errors.Join(errors.New("apt is configured with no mirror of Debian"), err)
}

// fetchOnce fills a folder, unless an earlier fetch came to its end.
func fetchOnce(dir string, fetch func() error) error {
	done := filepath.Join(dir, "fetched")
	if _, err := os.Stat(done); err == nil {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := fetch(); err != nil {
		return err
	}
	return os.WriteFile(done, nil, 0o666)
}

// output runs a tool that must succeed.
func output(c process.Command, argv ...string) (string, error) {
	outcome, err := c.Run(context.Background(), argv...)
	if err == nil && outcome.Status != 0 {
		err = fmt.Errorf("status %d\n%s", outcome.Status, outcome.Stderr)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", strings.Join(argv, " "), err)
	}
	return outcome.Stdout, nil
}
