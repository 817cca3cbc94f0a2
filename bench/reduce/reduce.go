// Package reduce narrows a problem in a translated program down to the functions and the optimised
// checks that cause it.
//
// It takes a program and a test that says whether a translation of it shows the problem. It gives
// a Fixture from which no function and no check can be left out.
package reduce

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"hoist/memcheck"
	"hoist/translate"
	"hoist/translate/bundle"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// Config says what to reduce.
type Config struct {
	Program string
	// Library, if not empty, is the library whose code is reduced instead of the program's: the
	// name of one that the program needs, or the path of one that it opens.
	Library string
	Options translate.Options
	// Test reports whether the problem shows in the translated program at a path.
	Test func(candidate string) (bool, error)
	// Progress, if not nil, is told of each smaller set that keeps the problem.
	Progress func(left int, what string)
}

// A checkID names an access of a function's plan.
type checkID struct {
	fn     cfg.FuncID
	access int
}

// A reducer rewrites one file of a standalone program for each trial.
type reducer struct {
	Config
	candidate, output string
	role              translate.Role
	prog              *cfg.Program
}

// Run reduces a problem.
func Run(config Config) (*Fixture, error) {
	dir, err := os.MkdirTemp("", "hoist-reduce")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	r := &reducer{Config: config, candidate: filepath.Join(dir, filepath.Base(config.Program))}
	if err := r.prepare(); err != nil {
		return nil, err
	}
	if shows, err := r.Test(r.candidate); err != nil {
		return nil, err
	} else if !shows {
		return nil, errors.New("the test does not show the problem in the whole translation; it must succeed when the problem shows")
	}

	needed, err := minimize(r.prog.Funcs, r.announce("functions"), func(funcs []*cfg.Func) (bool, error) {
		return r.try(r.translating(funcs))
	})
	if err != nil {
		return nil, err
	}
	// A missed error is missed with nothing translated too. Only the checks can narrow that down.
	translated := needed
	if len(needed) == 0 {
		translated = r.prog.Funcs
	}
	plans := r.plans(translated)
	checks, err := minimize(optimisedChecks(plans), r.announce("optimised checks"), func(checks []checkID) (bool, error) {
		return r.try(optimising(r.translating(translated), checks))
	})
	if err != nil {
		return nil, err
	}
	if len(needed)+len(checks) == 0 {
		return nil, fmt.Errorf("the problem shows however %s is translated; try a --library", r.prog.Image.Path)
	}
	plans = slices.DeleteFunc(plans, func(p *memcheck.Plan) bool {
		return len(needed) == 0 && !slices.ContainsFunc(checks, func(c checkID) bool { return c.fn == p.Func })
	})
	return newFixture(r.prog, r.Options.Checks, plans, checks), nil
}

// prepare writes the whole translated program, and finds the file to reduce.
func (r *reducer) prepare() error {
	var opened []string
	if filepath.Base(r.Library) != r.Library && r.Library != "" {
		opened = []string{r.Library}
	}
	members, err := bundle.Write(r.Program, r.candidate, opened, r.Options, nil)
	if err != nil {
		return err
	}
	chosen := 0
	if r.Library != "" {
		r.role = translate.Library
		chosen = slices.IndexFunc(members, func(m bundle.Member) bool { return filepath.Base(m.Output) == filepath.Base(r.Library) })
		if chosen <= 0 {
			return fmt.Errorf("%s needs no library %s; give the path of one that it opens", r.Program, r.Library)
		}
	}
	r.output = members[chosen].Output
	img, err := image.Open(members[chosen].Source)
	if err == nil {
		r.prog, err = cfg.Recover(img)
	}
	return err
}

func (r *reducer) announce(what string) func(left int) {
	return func(left int) {
		if r.Progress != nil {
			r.Progress(left, what)
		}
	}
}

func (r *reducer) try(options translate.Options) (bool, error) {
	result, err := translate.Image(r.prog.Image, r.role, options)
	if err != nil {
		return false, err
	}
	var file bytes.Buffer
	if _, err := result.WriteTo(&file); err != nil {
		return false, err
	}
	if err := renameio.WriteFile(r.output, file.Bytes(), 0o777); err != nil {
		return false, err
	}
	return r.Test(r.candidate)
}

// translating returns options that leave all other functions as they are.
func (r *reducer) translating(funcs []*cfg.Func) translate.Options {
	chosen := make([]bool, len(r.prog.Funcs))
	for _, fn := range funcs {
		chosen[fn.ID] = true
	}
	options := r.Options
	options.Only = func(fn *cfg.Func) bool { return chosen[fn.ID] }
	return options
}

func (r *reducer) plans(funcs []*cfg.Func) (plans []*memcheck.Plan) {
	worker := translate.NewPlanner(r.prog, r.Options).NewWorker()
	for _, fn := range funcs {
		plan := worker.Plan(fn)
		if r.Options.Revise != nil {
			r.Options.Revise(fn, plan)
		}
		plans = append(plans, plan)
	}
	return plans
}

// isOptimised reports whether an access relies on an optimisation, and not on an exact check or its addressing form.
func isOptimised(a *memcheck.Access) bool {
	return a.Address.Fate != memcheck.InPlace && a.Address.Fate != memcheck.NotRequired && a.Address.Reason != memcheck.ReasonDirect
}

func optimisedChecks(plans []*memcheck.Plan) (checks []checkID) {
	for _, plan := range plans {
		for i := range plan.Accesses {
			if isOptimised(&plan.Accesses[i]) {
				checks = append(checks, checkID{plan.Func, i})
			}
		}
	}
	return checks
}

// optimising returns options under which every other access is checked exactly, where it stands.
// A function with none of the checks also loses the guards of the optimising passes.
func optimising(options translate.Options, checks []checkID) translate.Options {
	kept, hasKept := map[checkID]bool{}, map[cfg.FuncID]bool{}
	for _, check := range checks {
		kept[check], hasKept[check.fn] = true, true
	}
	level, revise := options.Checks.Level, options.Revise
	options.Checks.LevelOf = func(fn *cfg.Func) memcheck.Level {
		if hasKept[fn.ID] {
			return level
		}
		return memcheck.None
	}
	options.Revise = func(fn *cfg.Func, plan *memcheck.Plan) {
		if revise != nil {
			revise(fn, plan)
		}
		for i := range plan.Accesses {
			if access := &plan.Accesses[i]; isOptimised(access) && !kept[checkID{fn.ID, i}] {
				access.Address = memcheck.Verdict{Fate: memcheck.InPlace, Guard: memcheck.NoGuard}
			}
		}
	}
	return options
}
