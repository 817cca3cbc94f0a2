// Package translate turns an ELF image into one that checks its own heap accesses.
//
// Every original segment stays where it was. One added segment holds a translation of each
// function, and the original's entries jump to it. A program also carries the in-process runtime.
package translate

import (
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"hoist/abi"
	"hoist/internal/parallel"
	"hoist/internal/spill"
	"hoist/memcheck"
	"hoist/memcheck/objects"
	"hoist/memcheck/verify"
	"hoist/platform"
	"hoist/platform/hooks"
	"hoist/platform/libc"
	"hoist/translate/elfout"
	"hoist/translate/emit"
	"hoist/translate/rtlink"
	"hoist/x86/cfg"
	"hoist/x86/debuginfo"
	"hoist/x86/image"
)

// Role is the part that an image plays in a process.
type Role uint8

// The roles.
const (
	Program Role = iota
	Library
	Loader
)

// Options say how to translate.
type Options struct {
	Checks memcheck.Options
	// NoChecks checks nothing and keeps the program's own allocator, which shows the cost of translation alone.
	NoChecks bool
	// NoBounds leaves out the checks of variables on the stack and in the image.
	NoBounds bool
	// Verify proves each plan again, and fails the translation if it cannot.
	Verify bool
	// Count makes the program print, as it exits, how many checks it has executed.
	Count bool
	// Debug says how much DWARF is carried over. Image.Path must lead to the file.
	Debug Debug
	// Allocator serves a statically linked program in which no symbol shows a malloc.
	Allocator hooks.Allocator
	// Only, if not nil, says which functions to translate.
	Only func(*cfg.Func) bool
	// Revise, if not nil, may change each plan before it is emitted. It is called concurrently.
	Revise func(*cfg.Func, *memcheck.Plan)
	// Standalone makes a program that runs without hoist, and so cannot be told to trust a cache.
	Standalone bool
	// Fuzzing, if not nil, prepares the image for AFL++.
	Fuzzing *Fuzzing
	// Scratch, if not empty, is a folder in which a large image's instructions and translated code are kept, to
	// bound memory. The Result must then be closed, and the functions that Only and Revise were given go with it.
	Scratch string
	// Progress, if not nil, is told concurrently how much of an image is done: first none, and last all.
	Progress func(path string, done, total int)
}

// Result is a translated image.
type Result struct {
	Summary Summary
	file    elfout.File
	scratch *spill.File
}

// WriteTo writes the ELF file. The same image and options always give the same bytes.
func (r *Result) WriteTo(w io.Writer) (int64, error) { return r.file.WriteTo(w) }

// Close frees what Options.Scratch has kept. Only the Summary remains.
func (r *Result) Close() { r.scratch.Close() }

// A job is the translation of one image.
type job struct {
	emit.Module
	img     *image.Image
	role    Role
	options Options

	objects  func() *objects.Map // nil without bounds
	flags    abi.ModuleFlags
	source   *debuginfo.Module // nil unless its DWARF is carried over
	harness  *cfg.Func         // what persistent mode calls, if it is here
	patches  []patch
	outcomes []outcome    // by FuncID
	units    []*emit.Unit // of the translated functions in order, and last the glue
	owners   []*cfg.Func  // of each unit but the last
	result   Result
}

// An outcome is what became of one function.
type outcome struct {
	unit         *emit.Unit
	checks       CheckCounts
	alignment    CheckCounts
	bounds       CheckCounts
	invalidation CheckCounts
	frame        *objects.Frame
	failure      error // why the unit only forwards to the original
}

// Image translates an image. Errors start with its path.
func Image(img *image.Image, role Role, options Options) (*Result, error) {
	j := &job{img: img, role: role, options: options}
	j.report(0, 1)
	defer j.report(1, 1)
	j.Scratch = scratchFor(img, options.Scratch)
	for _, step := range []func() error{j.admit, j.readObjects, j.recover, j.findDWARF, j.findHooks, j.findPools, j.chooseInvalidation, j.selectFunctions, j.prepareFuzzing, j.planPatches, j.emitFunctions, j.emitGlue, j.link} {
		if err := step(); err != nil {
			j.Scratch.Close()
			return nil, fmt.Errorf("%s: %w", img.Path, err)
		}
	}
	return &Result{j.result.Summary, j.result.file, j.Scratch}, nil
}

// scratchFor uses no file for an image that is quicker to translate in memory, and takes at most about 1 GB there.
func scratchFor(img *image.Image, folder string) *spill.File {
	var size uint64
	for _, code := range img.Code() {
		size += code.Size()
	}
	const leastForHugePages = 64 << 10
	switch {
	case folder != "" && size >= leastSpilled:
		return spill.Create(folder)
	case folder != "" && size >= leastForHugePages:
		return spill.InMemory()
	}
	return nil
}

// leastSpilled is a number of bytes of code.
var leastSpilled uint64 = 12 << 20

// A Refusal says why hoist does not translate a well-formed file.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func (j *job) admit() error {
	switch {
	case IsTranslation(j.img):
		return Refusal("already translated by hoist; run it directly")
	case platform.UsesSanitizer(j.img):
		return Refusal("built with a sanitizer, whose allocator hoist cannot replace; run it directly, or use a plain build")
	case platform.IsDumped(j.img):
		return Refusal("dumped with a heap that must go on where its data ends, which leaves no room for a translation; run it directly")
	case j.role == Program && (j.img.Entry == 0 || j.img.IsLibrary() && j.img.Interp == "" && !j.img.IsLoader()):
		return Refusal("a shared library, not a program")
	case j.role == Loader && (j.img.Interp != "" || len(j.img.Needed) > 0):
		return Refusal("not a dynamic loader, since it needs one itself")
	case j.role != Program && !j.img.PositionIndependent() && j.img.Interp == "":
		return Refusal("a program, not a shared library")
	case j.options.Checks.Policy == memcheck.Strict && j.role == Program && platform.IsStatic(j.img):
		return Refusal("statically linked, so --align=strict cannot tell its own code from the C library's; link it dynamically")
	}
	return j.checkLoadable()
}

// checkLoadable rejects damage that analysis can ignore, but that would crash the process with no message.
func (j *job) checkLoadable() error {
	if j.role != Library && !j.img.Executable(j.img.Entry) {
		return fmt.Errorf("%w: its entry point %v is not in its code", image.ErrDamaged, j.img.Entry)
	}
	for _, p := range j.img.Progs {
		if p.Type == elf.PT_LOAD && p.Filesz > 0 && (p.Vaddr-p.Off)%elfout.PageSize != 0 {
			return fmt.Errorf("%w: the segment at %#x is not aligned with its place in the file", image.ErrDamaged, p.Vaddr)
		}
	}
	return nil
}

func (j *job) recover() (err error) {
	if j.Runtime, err = rtlink.Load(); err != nil {
		return err
	}
	recoverCode := libc.RecoverInto
	if j.options.Allocator != nil {
		recoverCode = cfg.RecoverInto
	}
	if j.Program, err = recoverCode(j.Scratch, j.img); err != nil {
		return err
	}
	j.img = j.Program.Image
	j.Frames = j.Program.InferFrames()
	if j.options.Standalone {
		j.flags |= abi.Standalone
		if HasPayload(j.img) {
			j.flags |= abi.Payload
		}
	}
	if !j.options.NoChecks {
		j.Definedness = j.options.Checks.Definedness
		j.flags |= [...]abi.ModuleFlags{memcheck.TrackUndefined: abi.Shadowed, memcheck.TrackOrigins: abi.Shadowed | abi.Origins}[j.Definedness]
	}
	if j.Counting = j.options.Count; j.Counting {
		j.flags |= abi.Counting
	}
	return nil
}

func (j *job) report(done, total int) {
	if j.options.Progress != nil {
		j.options.Progress(j.img.Path, done, total)
	}
}

func (j *job) emitFunctions() error {
	funcs := j.Program.Funcs
	j.outcomes = make([]outcome, len(funcs))
	j.options.Checks.Objects = j.objects()
	j.Bounded = j.options.Checks.Objects != nil
	var planner *memcheck.Planner
	var verifier *verify.Verifier
	if !j.options.NoChecks && (!j.Hooks.LoaderOnly() || j.flags&abi.Shadowed != 0) {
		if planner = newPlanner(j.Program, j.Hooks, j.options); j.options.Verify {
			verifier = verify.For(planner)
		}
	}
	total := 1 // for the linking that follows
	for _, fn := range funcs {
		total += len(fn.Insts)
	}
	var done atomic.Int64
	errs := make([]error, len(funcs))
	parallel.For(len(funcs), 1, func(int) func(int) {
		w := worker{emitter: j.NewEmitter(), revise: j.options.Revise, verifier: verifier, invalidation: j.options.Checks.Invalidation}
		if planner != nil {
			w.planner = planner.NewWorker()
		}
		return func(id int) {
			if j.Translated[id] {
				errs[id] = w.translate(funcs[id], &j.outcomes[id])
			}
			j.report(int(done.Add(int64(len(funcs[id].Insts)))), total)
		}
	})
	for id, err := range errs {
		if err != nil {
			return fmt.Errorf("%v: %w", funcs[id], err)
		}
	}
	return nil
}

type worker struct {
	emitter      *emit.Emitter
	planner      *memcheck.Worker
	invalidation memcheck.Invalidation
	verifier     *verify.Verifier
	revise       func(*cfg.Func, *memcheck.Plan)
}

func (w worker) translate(fn *cfg.Func, out *outcome) (err error) {
	var plan *memcheck.Plan
	if w.planner != nil && w.emitter.Hooks.WhyUnchecked(fn) == "" {
		plan = w.planner.Plan(fn)
	}
	if plan != nil && w.revise != nil {
		w.revise(fn, plan)
	}
	isChecked := plan != nil
	if !isChecked && w.planner != nil && w.invalidation != memcheck.ByProtection {
		plan = w.planner.PlanInvalidation(fn)
	}
	if plan != nil && w.verifier != nil {
		if err := w.verifier.Verify(plan); err != nil {
			return err
		}
	}
	// The hook of memcpy copies the shadow. Any other code that is not checked still defines what it stores.
	if !isChecked && w.emitter.Definedness != memcheck.IgnoreUndefined && !w.emitter.Hooks.Copies(fn) {
		stores := w.planner.PlanStores(fn)
		plan = cmp.Or(plan, stores)
		plan.Shadow = stores.Shadow
	}
	if out.unit, out.failure = w.emitter.Function(fn, plan); out.failure == nil {
		if out.checks, out.alignment = countChecks(plan); plan != nil {
			out.frame, out.bounds, out.invalidation = plan.Frame, countBounds(plan), countInvalidation(plan)
		}
		return nil
	}
	if slices.ContainsFunc(fn.Entries, func(e cfg.Entry) bool { return w.emitter.Hooks.Has(e.Addr) }) {
		return out.failure
	}
	out.unit, err = w.emitter.Forward(fn)
	return err
}

func (j *job) emitGlue() error {
	var thunks []emit.Thunk
	var steps []emit.Step
	for id, outcome := range j.outcomes {
		if outcome.unit != nil {
			j.units, j.owners = append(j.units, outcome.unit), append(j.owners, j.Program.Funcs[id])
			thunks, steps = append(thunks, outcome.unit.Thunks...), append(steps, outcome.unit.Steps...)
		}
	}
	slices.Sort(thunks)
	slices.Sort(steps)
	glue, err := j.NewEmitter().Glue(slices.Compact(thunks), slices.Compact(steps), j.role == Program)
	j.units = append(j.units, glue)
	return err
}
