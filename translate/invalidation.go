package translate

import (
	"slices"

	"hoist/abi"
	"hoist/memcheck"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// HasCodeAmongData reports whether an image has writable code on a page with variables, which no
// protection can watch. Every other image of its process should then be translated with memcheck.CheckAccesses.
func HasCodeAmongData(img *image.Image) bool {
	return slices.ContainsFunc(writablePages(img), func(p abi.WritablePages) bool { return p.HasData != 0 })
}

func (j *job) chooseInvalidation() error {
	switch {
	case j.Hooks.LoaderOnly(): // it writes to code only after mprotect
		j.options.Checks.Invalidation = memcheck.ByProtection
	case !j.options.NoChecks && (j.options.Checks.Invalidation == memcheck.CheckAccesses || HasCodeAmongData(j.img)):
		j.options.Checks.Invalidation = memcheck.CheckAccesses
		j.flags |= abi.CodeAmongData
	}
	return nil
}

// seesCodeAccesses reports whether the image has no code that could read or change other code unchecked.
func (j *job) seesCodeAccesses() bool {
	mayRun := func(s cfg.Skipped) bool {
		return s.Reason != cfg.NotCode && s.Reason != cfg.SignalFrame && s.Reason != cfg.Restartable
	}
	// A function's own jumps find its stranded labels.
	isStranded := func(fn *cfg.Func) bool {
		return slices.ContainsFunc(fn.Entries, func(e cfg.Entry) bool { return j.Stranded[e.Addr] && !isOnlyLabel(e) })
	}
	isUnchecked := func(o outcome) bool { return o.unit == nil || o.failure != nil || len(o.unit.Escapes) > 0 }
	return j.Hooks.LoaderOnly() || j.options.Checks.Invalidation == memcheck.CheckAccesses && !j.options.NoChecks &&
		!slices.ContainsFunc(j.Program.Funcs, isStranded) && !slices.ContainsFunc(j.Program.Skipped, mayRun) && !slices.ContainsFunc(j.outcomes, isUnchecked)
}
