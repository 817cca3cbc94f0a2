package translate

import (
	"errors"
	"slices"

	"hoist/abi"
	"hoist/memcheck"
	"hoist/memcheck/objects"
	"hoist/platform"
	"hoist/platform/hooks"
	"hoist/x86"
	"hoist/x86/cfg"
)

// NewPlanner returns a planner whose plans are the ones that Image emits, for the functions that its
// hooks do not exempt. It also serves a program that Image refuses.
func NewPlanner(prog *cfg.Program, options Options) *memcheck.Planner {
	set, _ := findHooks(prog, options, false)
	if !options.NoBounds {
		options.Checks.Objects = objects.Read(prog.Image)
	}
	if HasCodeAmongData(prog.Image) {
		options.Checks.Invalidation = memcheck.CheckAccesses
	}
	return newPlanner(prog, set, options)
}

// newPlanner confines strict alignment to the program and its own libraries.
func newPlanner(prog *cfg.Program, set *hooks.Set, options Options) *memcheck.Planner {
	if options.Checks.Hooks = set; platform.IsSystemLibrary(prog.Image) && !platform.IsStatic(prog.Image) {
		options.Checks.Policy = memcheck.Lenient
	}
	return memcheck.NewPlanner(prog, options.Checks)
}

func findHooks(prog *cfg.Program, options Options, isLoader bool) (*hooks.Set, error) {
	return hooks.Find(prog, hooks.Options{
		IsLoader: isLoader, NoChecks: options.NoChecks, Allocator: options.Allocator,
		Substitutes: options.Checks.Definedness != memcheck.IgnoreUndefined,
	})
}

func (j *job) findHooks() (err error) {
	j.Hooks, err = findHooks(j.Program, j.options, j.role == Loader)
	if j.flags |= j.Hooks.Flags; errors.Is(err, hooks.ErrHiddenAllocator) {
		return Refusal(err.Error())
	}
	return err
}

func makesSystemCall(fn *cfg.Func) bool {
	return slices.ContainsFunc(fn.Insts, func(in x86.Inst) bool { return in.Op == x86.SYSCALL })
}

// selectFunctions decides which functions are translated. Those that the runtime needs always are.
func (j *job) selectFunctions() error {
	if j.flags&abi.Shadowed != 0 && (len(j.Hooks.LeftAlone) > 0 || j.options.Only != nil) {
		j.flags |= abi.WritesUnseen
	}
	j.Translated = make([]bool, len(j.Program.Funcs))
	for _, fn := range j.Program.Funcs {
		// The loader's stores must define what they write.
		isWanted := (!j.Hooks.LoaderOnly() || j.flags&abi.Shadowed != 0) && (j.options.Only == nil || j.options.Only(fn))
		j.Translated[fn.ID] = j.Hooks.LeftAlone[fn.ID] == "" && (j.role != Loader || j.ownEnd(fn) == nil) &&
			(isWanted || makesSystemCall(fn) || slices.ContainsFunc(fn.Entries, func(e cfg.Entry) bool { return j.Hooks.Replaces(e.Addr) }))
	}
	return nil
}
