package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/arch/x86/x86asm"

	"hoist/bench"
	"hoist/bench/workload"
	"hoist/internal/launch"
	"hoist/translate/cache"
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

const libc = "/usr/lib/x86_64-linux-gnu/libc.so.6"

// A binary is an image that costs are measured on.
type binary struct{ name, path, role string }

// binaries returns the images from the smallest up: libc, python3, cc1plus, and node if it is installed.
func (s *session) binaries() ([]binary, error) {
	all := []binary{{"libc", libc, launch.AsLibrary}}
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

// shortRuns is the number of runs of what takes so little time that it is noisy.
func (s *session) shortRuns() int { return 3 * s.runs }

func (s *session) measureStart(r *results) error {
	variants, err := bench.ParseVariants([]string{full, bench.ValgrindName})
	if err != nil {
		return err
	}
	hoist, valgrind := variants[1], &variants[2]
	valgrind.Slow = false
	runner := s.runner
	runner.Runs = s.shortRuns()
	subject := bench.Subject{Name: "true", Command: bench.Command{Argv: []string{"true"}, Env: s.environment()}}
	if r.start, err = runner.Compare(subject, variants); err != nil {
		return err
	}
	series, err := s.inEmptyFolders(s.runs, func(folder string) bench.Command {
		subject.Env = append(s.environment(), cacheVariable+"="+folder)
		return subject.Under(hoist, s.hoist)
	})
	if err != nil {
		return err
	}
	series.Variant.Name = cold
	r.start.Series = append(r.start.Series, series)
	return nil
}

// inEmptyFolders runs a command several times, and gives it a new folder each time.
func (s *session) inEmptyFolders(runs int, command func(folder string) bench.Command) (*bench.Series, error) {
	series := new(bench.Series)
	for range runs {
		folder, err := os.MkdirTemp(s.work, "empty")
		if err != nil {
			return nil, err
		}
		sample, err := command(folder).Succeed()
		if err := errors.Join(err, os.RemoveAll(folder)); err != nil {
			return nil, err
		}
		series.Samples = append(series.Samples, sample)
	}
	return series, nil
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
	for i, b := range binaries {
		s.runner.Progress("translating " + b.name)
		runs := 1
		if i == 0 {
			runs = s.shortRuns()
		}
		t := translation{name: b.name}
		if t.instructions, t.decoding, err = decode(b.path); err != nil {
			return err
		}
		// The command by which a running program has one image translated, without its libraries.
		series, err := s.inEmptyFolders(runs, func(folder string) bench.Command {
			argv := []string{s.hoist, word(launch.FillCommand), "", word(b.role), b.path, filepath.Join(folder, filepath.Base(ownFolder), b.name)}
			return bench.Command{Argv: argv, Env: s.environment(), Input: b.path}
		})
		if err != nil {
			return err
		}
		t.Sample = bench.Sample{Wall: series.Wall(), CPU: series.CPU(), Peak: series.Peak()}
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
