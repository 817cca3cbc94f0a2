package failure

import (
	"sync/atomic"
	"unsafe"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/report"
	"hoist/rt/heap"
	"hoist/rt/self"
	"hoist/rt/signals"
	"hoist/rt/stack"
	"hoist/rt/step"
)

// A bad write that is allowed to happen overwrites poison, which would hide later errors at those
// bytes. So the thread single-steps through the write and then restores the poison. Where that is
// too slow or not possible, the poison is restored at the next error.

const (
	maxDamage = 64 << 10 // bytes of one access that are mapped or poisoned again
	// Each step costs a signal, so an error that keeps repeating is no longer stepped.
	steppedPerSite = 1000
	maxSteps       = 200
	maxStringSteps = 2000
)

// A damage is the range of the heap that a bad access touches, packed in one word: the length above the start.
type damage uint64

const damageShift = 47

func damageOf(e *Error) damage {
	if !heap.IsBad(e.Bad) || e.Kind != report.Overflow && e.Kind != report.UseAfterFree {
		return 0
	}
	length := max(e.Access.Size, 1) - uintptr(e.Bad-e.Access.Addr)
	return damage(min(length, maxDamage))<<damageShift | damage(e.Bad)
}

func (d damage) start() sys.Addr { return sys.Addr(d & (1<<damageShift - 1)) }
func (d damage) length() uintptr { return uintptr(d >> damageShift) }
func (d damage) mend()           { heap.Mend(d.start(), d.length()) }

// isDone reports whether the write has reached both ends of the range.
func (d damage) isDone() bool {
	return *sys.At[byte](d.start()) != abi.Poison && *sys.At[byte](d.start().Plus(d.length() - 1)) != abi.Poison
}

var (
	unmended atomic.Uint64 // a damage

	// stepping belongs to the thread that steps.
	stepping struct {
		damage damage
		steps  int
		// callerSP is not zero while a string function runs to its return.
		callerSP sys.Addr
	}
)

// mapBadAccess maps the pages that a bad access touches, and reports whether the access can now execute.
func mapBadAccess(e *Error, atFault bool) bool {
	d := damageOf(e)
	if atFault && (d == 0 || sys.Readable(d.start()&^7)) {
		return false // no missing page is to blame, so the instruction would only fault again
	}
	return heap.Back(d.start(), d.length())
}

// recordSurvived counts an error that the program survives. A suppressed write keeps its effect.
func recordSurvived(e *Error, s *site, atFault bool) {
	if s.counter.count.Add(1); s.suppressed {
		tally.suppressed.Add(1)
		terminate(e)
		return
	}
	if isWarning(e) {
		return
	}
	tally.errors.Add(1)
	var d damage
	if e.Access.Write || runsIntoPoison(e) {
		d = damageOf(e)
	}
	damage(unmended.Swap(uint64(d))).mend()
	if terminate(e); d != 0 && !atFault && !e.Access.ByKernel && s.count.Add(1) <= steppedPerSite {
		startStepping(e.Frame, d, runsIntoPoison(e))
	}
}

func runsIntoPoison(e *Error) bool {
	return e.Access.Unterminated && heap.IsBad(e.Bad) && (e.Kind == report.UseAfterFree || e.Kind == report.Overflow && e.Bad > e.Access.Addr)
}

// terminate ends a string at its first bad character, since the poison may go on for megabytes.
// The NUL is damage like that of a write.
func terminate(e *Error) {
	if runsIntoPoison(e) {
		sys.Fill(e.Bad, uintptr(e.Access.End()-e.Bad), 0)
	}
}

// savedRegs returns the registers that a thunk will restore when it returns to f, if it is the sort
// that saves them all. Such a thunk has pushed rsp, which leaves a word that points just past itself.
func savedRegs(f stack.Frame) *self.Regs {
	const stackPointerSlot = 4 * 8
	regs := f.SP - sys.Addr(unsafe.Sizeof(self.Regs{}))
	if slot := regs + stackPointerSlot; *sys.At[sys.Addr](slot) != slot+8 {
		return nil
	}
	return sys.At[self.Regs](regs)
}

//go:noinline
func startStepping(f stack.Frame, d damage, toReturn bool) {
	regs := savedRegs(f)
	if regs == nil || step.Current() != step.None {
		return
	}
	mask := sys.SetMask(sys.AllSignals)
	if trapsAreFree() {
		step.Begin(step.BadWrite, &regs.Flags, mask)
		signals.CatchTraps()
		stepping.damage, stepping.steps, mask = d, 0, step.Mask
		if stepping.callerSP = 0; toReturn {
			stepping.callerSP = f.SP + 8
		}
	}
	sys.SetMask(mask)
}

// keepStepping reports, after an instruction, whether the write or the return is still to come and worth waiting for.
func keepStepping(context *sys.Context) bool {
	stepping.steps++
	d := stepping.damage
	if stepping.callerSP != 0 {
		if stepping.steps == maxStringSteps || !step.CanContinue(context) {
			stepping.damage = 0 // the function still needs its NUL
			return false
		}
		return context.SP < stepping.callerSP
	}
	return stepping.steps < maxSteps && sys.Readable(d.start()&^7) && !d.isDone() && step.CanContinue(context)
}
