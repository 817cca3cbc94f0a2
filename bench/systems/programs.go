package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"hoist/bench/process"
	"hoist/platform/libc"
	"hoist/x86/image"
)

// A program is a file of cmd/hoist/testdata, whose own cases say what is right.
type program struct {
	source, flags          string
	judge                  func(*trial) error
	dynamicOnly, glibcOnly bool
	stripped               bool // static, and left with no names
}

const libcFlags = "-O1 -fno-builtin -U_FORTIFY_SOURCE -D__NO_STRING_INLINES"

var programs = []program{
	{source: "heap/errors.c", flags: "-O2", judge: verdicts},
	{source: "heap/errors.cc", flags: "-O2", judge: verdicts, glibcOnly: true},
	{source: "heap/spans.c", flags: "-O1 -fno-builtin", judge: printsDone},
	{source: "programs/everyday.c", flags: "-O2", judge: slips},
	{source: "programs/libc.c", flags: libcFlags, judge: slips},
	{source: "programs/libc.c", flags: libcFlags, judge: recognised, stripped: true},
	{source: "programs/lookalikes.c", flags: "-O2", judge: twins, stripped: true},
	{source: "programs/unwinding.cc", flags: "-O2", judge: twins, stripped: true, glibcOnly: true},
	{source: "programs/threads.c", flags: "-O2", judge: slips, glibcOnly: true},
	{source: "programs/cancel.c", flags: "-O2", judge: slips},
	{source: "programs/processes.c", flags: "-O1 -no-pie", judge: slips, dynamicOnly: true, glibcOnly: true},
	{source: "programs/unwinding.cc", flags: "-O2", judge: slips, glibcOnly: true},
	{source: "programs/interrupted.cc", flags: "-O2", judge: slips, dynamicOnly: true, glibcOnly: true},
	{source: "programs/host.c", flags: "-O2", judge: plugins, dynamicOnly: true},
	{source: "programs/bundled.c", flags: "-O2", judge: bundled, dynamicOnly: true},
	{source: "workflow/leaks.c", flags: "-O2", judge: leaks},
}

// verdicts judges the cases of heap/cases.h, whose names end in the kind of error or "ok".
func verdicts(t *trial) error {
	path, err := t.build()
	if err != nil {
		return err
	}
	names, err := casesOf(path)
	for _, name := range names {
		_, want, _ := strings.Cut(name, ":")
		for _, level := range t.levels {
			got := t.checked(level, path, name)
			right := got.Status == 1 && strings.Contains(got.Stderr, "\nSUMMARY: hoist: "+want)
			if want == "ok" {
				right = got.Status == 0 && got.Stderr == ""
			}
			t.expect(right, name+" --opt="+level, "%s", show(got))
		}
	}
	return err
}

// slips judges the cases of programs/cases.h, which run as they do natively unless "slip" turns on their planted error.
func slips(t *trial) error {
	path, err := t.build()
	if err != nil {
		return err
	}
	return t.slipsOf(path)
}

var heapError = regexp.MustCompile("ERROR: hoist: heap-(buffer-overflow|use-after-free)")

func (t *trial) slipsOf(path string) error {
	names, err := casesOf(path)
	for _, name := range names {
		native := t.native(path, name)
		if t.expect(native.Status == 0, name+" natively", "%s", show(native)); native.Status != 0 {
			continue
		}
		for _, level := range t.levels {
			got := t.checked(level, path, name)
			t.expect(got == native, name+" --opt="+level, "%s\n    natively, %s", show(got), show(native))
			got = t.checked(level, path, name, "slip")
			t.expect(got.Status == 1 && heapError.MatchString(got.Stderr), name+" slip --opt="+level, "%s", show(got))
		}
	}
	return err
}

// twins requires that the names which hoist finds in a stripped static program be those of its symbols.
func twins(t *trial) error {
	_, err := t.buildTwins()
	return err
}

// recognised is twins, and then slips on the stripped one, with no flag.
func recognised(t *trial) error {
	path, err := t.buildTwins()
	if err != nil {
		return err
	}
	return t.slipsOf(path)
}

// buildTwins returns the stripped one.
func (t *trial) buildTwins() (string, error) {
	named, err := t.build()
	if err != nil {
		return "", err
	}
	path := named + ".stripped"
	if _, err := (process.Command{}).Output("strip", "-o", path, named); err != nil {
		return "", err
	}
	var images [2]*image.Image
	for i, file := range []string{path, named} {
		if images[i], err = image.Open(file); err != nil {
			return "", err
		}
	}
	faults, err := libc.Score(images[0], images[1])
	t.expect(len(faults) == 0, "names", "%s", strings.Join(faults, "; "))
	return path, err
}

// plugins is slips, for a program that has libraries in a folder beside it.
func plugins(t *trial) error {
	for _, name := range []string{"lib/liblinked.so", "lib/libopened.so"} {
		if _, err := t.compile("programs/plugin.c", name, "-O2", "-shared", "-fPIC"); err != nil {
			return err
		}
	}
	path, err := t.build("-llinked", "-L"+t.dir+"/lib", "-Wl,-rpath,$ORIGIN/lib")
	if err != nil {
		return err
	}
	return t.slipsOf(path)
}

// bundled requires that a standalone program bring the libraries that the loader found for the original.
func bundled(t *trial) error {
	libraries := filepath.Join(t.dir, "libraries")
	// Each value that a token can have leads to a library that says where it lies.
	for name, folders := range map[string][]string{
		"chosen": {"chosen"}, "lib": {"lib", "lib64", "lib/x86_64-linux-gnu"}, "platform": {"x86_64", "haswell"},
	} {
		for _, folder := range folders {
			if _, err := t.compile(t.source, "libraries/"+folder+"/lib"+name+".so", "-shared", "-fPIC", "-DNAME="+name, `-DPLACE="`+folder+`"`); err != nil {
				return err
			}
		}
	}
	rpath := "$ORIGIN/libraries/$LIB:$ORIGIN/libraries/${PLATFORM}"
	if t.tools.isMusl { // which knows neither token
		rpath = "$ORIGIN/libraries/lib:$ORIGIN/libraries/x86_64"
	}
	path, err := t.build("-lchosen", "-llib", "-lplatform", "-L"+libraries+"/chosen", "-L"+libraries+"/lib", "-L"+libraries+"/x86_64", "-Wl,-rpath,"+rpath)
	if err != nil {
		return err
	}
	env := []string{"LD_LIBRARY_PATH=" + libraries + "/chosen"}
	native := t.runWith(env, path)
	t.expect(native.Status == 0, "natively", "%s", show(native))
	for _, level := range t.levels {
		made := t.runWith(env, t.hoist, "translate", "--opt="+level, path, "-o", path+"-"+level)
		t.expect(made.Status == 0, "translate --opt="+level, "%s", show(made))
	}
	if err := os.RemoveAll(libraries); err != nil {
		return err
	}
	for _, level := range t.levels {
		got := t.native(path + "-" + level)
		t.expect(got == native, "--opt="+level, "%s\n    natively, %s", show(got), show(native))
	}
	return nil
}

// printsDone judges a program that forks for each of its cases and prints those that go wrong.
func printsDone(t *trial) error {
	path, err := t.build()
	if err != nil {
		return err
	}
	for _, level := range t.levels {
		got := t.checked(level, path)
		got.Stderr = ""
		t.expect(got.Stdout == "done\n", "--opt="+level, "%s", show(got))
	}
	return nil
}

// The possibly lost blocks are left out: they include each C library's own for its threads.
var lostLine = regexp.MustCompile(`(definitely|indirectly) lost: [1-9].*`)

func lost(report string) []string {
	return lostLine.FindAllString(strings.ReplaceAll(report, ",", ""), -1)
}

// leaks requires of each case the losses that Valgrind finds on the machine's own system.
func leaks(t *trial) error {
	path, err := t.build()
	if err != nil {
		return err
	}
	want, err := t.valgrindsLosses()
	if err != nil {
		return err
	}
	names, err := casesOf(path)
	for _, name := range names {
		if t.static && name == "library" {
			continue // its dlopen would load the machine's own C library into another
		}
		for _, level := range t.levels {
			got := t.checked(level, "--leak-check=summary", path, name)
			t.expect(got.Status == 0 && slices.Equal(lost(got.Stderr), want[name]), name+" --opt="+level, "want %q; %s", want[name], show(got))
		}
	}
	return err
}

var oracle struct {
	sync.Mutex
	losses map[string][]string
}

func (t trial) valgrindsLosses() (map[string][]string, error) {
	oracle.Lock()
	defer oracle.Unlock()
	if oracle.losses != nil {
		return oracle.losses, nil
	}
	t.tools, t.static = host, false
	path, err := t.compile(t.source, "oracle", strings.Fields(t.flags)...)
	if err != nil {
		return nil, err
	}
	names, err := casesOf(path)
	if err != nil {
		return nil, err
	}
	losses := map[string][]string{}
	for _, name := range names {
		report, err := (process.Command{}).Output("valgrind", "--log-fd=1", "--undef-value-errors=no", "--fair-sched=yes", "--read-inline-info=no", path, name)
		if err != nil {
			return nil, err
		}
		losses[name] = lost(report)
	}
	oracle.losses = losses
	return losses, nil
}
