package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"hoist/bench"
)

// packages returns the Debian packages that the chosen measurements need.
func (c config) packages() (names []string) {
	for _, w := range c.workloads {
		if names = append(names, w.Package); w.IsDriver() {
			names = append(names, "g++")
		}
		if slices.ContainsFunc(c.variantsOf(w), func(v bench.Variant) bool { return v.Tool == bench.Valgrind }) {
			names = append(names, "valgrind")
		}
		if slices.ContainsFunc(c.variantsOf(w), func(v bench.Variant) bool { return v.Tool == bench.MemorySanitizer }) {
			names = append(names, "clang", "libclang-rt-dev")
		}
	}
	if len(c.costs) > 0 {
		names = append(names, "valgrind", "python3", "g++")
	}
	if slices.Contains(c.costs, toolsCost) {
		names = append(names, debugPackages...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// install installs those of the packages that are missing.
func install(packages []string) error {
	missing := slices.DeleteFunc(packages, func(name string) bool {
		return firstLine("dpkg-query", "--show", "--showformat=${db:Status-Status}\n", name) == "installed"
	})
	if len(missing) == 0 {
		return nil
	}
	for _, words := range [][]string{{"update"}, append([]string{"install", "--yes", "--no-install-recommends"}, missing...)} {
		argv := append([]string{"apt-get"}, words...)
		if os.Geteuid() != 0 {
			argv = slices.Insert(argv, 0, "sudo")
		}
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("installing %s: %w", strings.Join(missing, ", "), err)
		}
	}
	return nil
}

// describeMachine names the hardware and the tools that the figures depend on.
func describeMachine() string {
	facts := []string{
		fmt.Sprintf("%s (%d cores)", field("/proc/cpuinfo", "model name"), runtime.NumCPU()),
		field("/etc/os-release", "PRETTY_NAME"),
		runtime.Version(),
		"gcc " + firstLine("gcc", "-dumpfullversion"),
		firstLine("valgrind", "--version"),
	}
	return strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), ", ")
}

// field returns the value on the first line of a file that starts with key, if there is one.
func field(path, key string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if value, found := strings.CutPrefix(line, key); found {
			return strings.Trim(value, "\t :=\"\n")
		}
	}
	return ""
}

// firstLine returns the first line that a tool prints, which is empty if the tool is missing.
func firstLine(tool string, args ...string) string {
	out, _ := exec.Command(tool, args...).Output()
	line, _, _ := strings.Cut(string(out), "\n")
	return line
}
