package cfg

import (
	"strings"

	"hoist/x86"
)

// knownBehaviour says what the standards and the system's libraries promise of a function.
func knownBehaviour(name string) evidence {
	switch name {
	case "abort", "exit", "_exit", "_Exit", "quick_exit", "pthread_exit", "thrd_exit", "errx", "verrx",
		"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk", "__pthread_unwind_next", "__libc_start_main",
		"__assert", "__assert_fail", "__assert_perror_fail", "__stack_chk_fail", "__chk_fail", "__fortify_fail", "__libc_fatal",
		"_Unwind_Resume", "__cxa_throw", "__cxa_rethrow", "__cxa_bad_cast", "__cxa_bad_typeid", "__cxa_call_unexpected",
		"__cxa_pure_virtual", "__cxa_deleted_virtual", "__cxa_throw_bad_array_new_length",
		"_ZSt9terminatev", "_ZSt10unexpectedv", "_ZSt21__glibcxx_assert_failPKciS0_S0_",
		"_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE":
		return neverReturns
	case "setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "vfork", "__vfork", "getcontext", "swapcontext":
		return returnsTwice
	}
	// The std::__throw_ family of libstdc++.
	if rest, ok := strings.CutPrefix(name, "_ZSt"); ok && strings.HasPrefix(strings.TrimLeft(rest, "0123456789"), "__throw_") {
		return neverReturns
	}
	return 0
}

// calleeEvidence returns what is known of the destination of a call or jump.
func (r *recovery) calleeEvidence(in *x86.Inst) evidence {
	addr, slot := destination(in, nil)
	if slot != 0 {
		return r.slots[slot]
	}
	return r.evidence.get(addr)
}

// findNoReturn marks the functions from which no return can be reached. A region may return if it
// holds a way out, wherever that lies, or jumps to one that may return.
func (r *recovery) findNoReturn() {
	returns := map[*region]bool{}
	jumpers := map[*region][]*region{}
	var work []*region
	for _, reg := range r.regions {
		leaves := reg.leaves || reg.plt || reg.skip != ""
		for _, m := range reg.mentions {
			if !leaves && m.kind == jumpedTo && !r.evidence.has(m.addr, neverReturns) {
				target := r.regionAt(m.addr)
				jumpers[target] = append(jumpers[target], reg)
			}
		}
		if leaves {
			work = append(work, reg)
		}
	}
	for work = append(work, nil); len(work) > 0; { // nil stands for code in no region
		if reg := pop(&work); !returns[reg] {
			returns[reg] = true
			work = append(work, jumpers[reg]...)
		}
	}
	for _, reg := range r.regions {
		if !returns[reg] {
			r.evidence.add(reg.Start, neverReturns)
		}
		if reg.finalSlot != 0 {
			r.slots[reg.finalSlot] |= endsRegion
		}
		r.evidence.add(reg.finalCallee, endsRegion)
	}
	for _, stub := range r.stubs {
		r.evidence.add(stub.Addr, r.slots[stub.Slot])
	}
}
