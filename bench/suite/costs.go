package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"golang.org/x/arch/x86/x86asm"

	"hoist/bench"
	"hoist/bench/workload"
	"hoist/translate/cache"
	"hoist/translate/rt/launch"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// cold names the variant of the start-up comparison that begins with an empty cache.
const cold = "cold"

// A translation is the cost of translating one image at the default level.
type translation struct {
	name         string
	instructions int
	decoding     time.Duration // by x86asm, on one core
	bench.Sample
}

// A toolRun is one run of a command of hoist's on one image.
type toolRun struct {
	command, image string
	bench.Sample
}

// A binary is an image that costs are measured on.
type binary struct{ name, path, role string }

// binaries returns the images from the smallest up: libc, python3, cc1plus, and node if it is installed.
func (s *session) binaries() ([]binary, error) {
	all := []binary{{"libc", "/usr/lib/x86_64-linux-gnu/libc.so.6", launch.AsLibrary}}
	if s.scale == workload.Small {
		return all, nil
	}
	compiler, err := workload.CompilerProper()
	all = append(all, binary{"python3", "/usr/bin/python3", launch.AsProgram}, binary{"cc1plus", compiler, launch.AsProgram})
	if node, err := exec.LookPath("node"); err == nil {
		all = append(all, binary{"node", node, launch.AsProgram})
	}
	return all, err
}

func (s *session) measureStart(r *results) error {
	variants, err := bench.ParseVariants([]string{full, bench.ValgrindName})
	if err != nil {
		return err
	}
	hoist, valgrind := variants[1], &variants[2]
	valgrind.Slow = false
	runner := s.runner
	runner.Runs *= 3 // they are short, and so are noisy
	subject := bench.Subject{Name: "true", Command: bench.Command{Argv: []string{"true"}, Env: s.environment()}}
	if r.start, err = runner.Compare(subject, variants); err != nil {
		return err
	}
	series := &bench.Series{Variant: bench.Variant{Name: cold}}
	for range s.runs {
		sample, err := s.inEmptyFolder(func(folder string) bench.Command {
			subject.Env = append(s.environment(), cacheVariable+"="+folder)
			return subject.Under(hoist, s.hoist)
		})
		if err != nil {
			return err
		}
		series.Samples = append(series.Samples, sample)
	}
	r.start.Series = append(r.start.Series, series)
	return nil
}

// inEmptyFolder runs a command that is given a new folder, which is then deleted.
func (s *session) inEmptyFolder(command func(folder string) bench.Command) (bench.Sample, error) {
	folder, err := os.MkdirTemp(s.work, "empty")
	if err != nil {
		return bench.Sample{}, err
	}
	defer os.RemoveAll(folder)
	return command(folder).Succeed()
}

func (s *session) measureTranslation(r *results) error {
	binaries, err := s.binaries()
	if err != nil {
		return err
	}
	ownFolder, err := cache.Cache{}.Folder(s.hoist, "")
	if err != nil {
		return err
	}
	word := func(terminated string) string { return strings.TrimSuffix(terminated, "\x00") }
	for _, b := range binaries {
		s.runner.Progress("translating " + b.name)
		t := translation{name: b.name}
		if t.instructions, t.decoding, err = decode(b.path); err != nil {
			return err
		}
		// The command by which a running program has one image translated, without its libraries.
		t.Sample, err = s.inEmptyFolder(func(folder string) bench.Command {
			argv := []string{s.hoist, word(launch.FillCommand), "", word(b.role), b.path, filepath.Join(folder, filepath.Base(ownFolder), b.name)}
			return bench.Command{Argv: argv, Env: s.environment(), Input: b.path}
		})
		if err != nil {
			return err
		}
		r.translations = append(r.translations, t)
	}
	return nil
}

// codeOf returns an image, the ranges of the functions that hoist finds, and how many instructions they hold.
func codeOf(path string) (img *image.Image, ranges []image.Range, instructions int, err error) {
	if img, err = image.Open(path); err != nil {
		return nil, nil, 0, err
	}
	program, err := cfg.Recover(img)
	if err != nil {
		return nil, nil, 0, err
	}
	for _, fn := range program.Funcs {
		instructions += len(fn.Insts)
		for _, part := range fn.Parts {
			ranges = append(ranges, part.Range)
		}
	}
	return img, ranges, instructions, nil
}

// decode times x86asm over the code that hoist translates.
func decode(path string) (instructions int, elapsed time.Duration, err error) {
	img, ranges, instructions, err := codeOf(path)
	if err != nil {
		return 0, 0, err
	}
	debug.FreeOSMemory() // so that no collection of the above is timed
	start := time.Now()
	for _, r := range ranges {
		code := img.At(r.Start)
		for at := 0; at < int(r.Size()); {
			inst, _ := x86asm.Decode(code[at:], 64) // what it cannot decode is passed a byte at a time
			at += max(inst.Len, 1)
		}
	}
	return instructions, time.Since(start), nil
}

func (s *session) measureTools(r *results) error {
	binaries, err := s.binaries()
	if err != nil {
		return err
	}
	for _, b := range slices.DeleteFunc(binaries, func(b binary) bool { return b.name != "libc" && b.name != "cc1plus" }) {
		report := filepath.Join(s.work, b.name+".report")
		if err := writeFrames(report, b.path); err != nil {
			return err
		}
		for _, c := range []bench.Command{
			{Argv: []string{s.hoist, "plan", b.path}},
			{Argv: []string{s.hoist, "calls", b.path}},
			{Argv: []string{s.hoist, "symbolize"}, Input: report},
		} {
			if exec.Command(s.hoist, c.Argv[1], "--help").Run() != nil {
				continue // a build that lacks the command
			}
			s.runner.Progress(c.Argv[1] + " " + b.name)
			c.Env = s.environment()
			sample, err := c.Succeed()
			if err != nil {
				return err
			}
			r.tools = append(r.tools, toolRun{c.Argv[1], b.name, sample})
		}
	}
	return nil
}

// writeFrames writes a stack as reports show it, with frames spread evenly over an image's code.
func writeFrames(path, imagePath string) error {
	img, err := image.Open(imagePath)
	if err != nil {
		return err
	}
	const frames = 48
	code := slices.MaxFunc(img.Code(), func(a, b image.Range) int { return int(a.Size()) - int(b.Size()) })
	var text []byte
	for i := range uint64(frames) {
		addr := uint64(code.Start) + i*code.Size()/frames
		text = fmt.Appendf(text, "    #%d %#x  (%s+%#x)\n", i, addr, imagePath, addr)
	}
	return os.WriteFile(path, text, 0o644)
}
