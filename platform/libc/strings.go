package libc

import (
	"debug/elf"
	"slices"
	"strings"

	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// nameStringFunctions names those that act as one of the models. Any other keeps no name, and so no contract.
func (r *recognizer) nameStringFunctions() {
	trials := stringTrials()
	only := func(names ...string) []stringTrial {
		return slices.DeleteFunc(slices.Clone(trials), func(t stringTrial) bool { return !slices.Contains(names, t.name) })
	}
	searches := only("strstr", "strcasestr")
	identify := func(code x86.Addr, trials []stringTrial) string {
		for i := range trials {
			if trials[i].passes(r.process, code) {
				return trials[i].name
			}
		}
		return ""
	}
	variants := map[*cfg.Func]bool{}
	for _, reloc := range r.img.Relocs {
		resolver := r.functionAt(x86.Addr(reloc.Addend))
		if reloc.Type != elf.R_X86_64_IRELATIVE || resolver == nil || !r.inLibrary(resolver) || variants[resolver] {
			continue
		}
		variants[resolver] = true
		for _, a := range r.uses[resolver.ID] {
			variants[r.prog.FuncAt(a)] = true
		}
		if name := identify(x86.Addr(r.process.fork().call(resolver.Entry, 0)), trials); name != "" {
			r.name(resolver, name, image.IFunc)
		}
	}
	names := map[*cfg.Func]string{}
	for _, fn := range r.prog.Funcs {
		if !r.inLibrary(fn) || variants[fn] || r.nameAt(fn.Entry) != "" || !r.isPure(fn, deepestCall) {
			continue
		}
		// What glibc has in C needs no contract, but for its searches, whose calls of the others read ahead.
		usesVectors := slices.ContainsFunc(fn.Insts, func(in x86.Inst) bool { return strings.HasSuffix(in.Op.String(), "pmovmskb") })
		if r.isMusl || usesVectors {
			names[fn] = identify(fn.Entry, trials)
		} else if callees := r.callees(fn); len(callees) >= 2 {
			names[fn] = identify(fn.Entry, searches)
		} else if len(callees) == 1 && r.prog.FuncAt(callees[0]) != nil && r.functionAt(callees[0]) == nil {
			names[fn] = identify(fn.Entry, only("bzero")) // which once jumped into memset, past its check
		}
	}
	for _, fn := range r.prog.Funcs {
		if name := names[fn]; name != "" && !(r.isMusl && name == "bzero") && !r.leadsTo(fn, deepestCall, func(callee *cfg.Func) bool { return names[callee] == name }) {
			r.name(fn, name, image.Func)
		}
	}
	r.tellMemcpyFromMemmove()
}

// deepestCall bounds the calls within a string function.
const deepestCall = 4

// leadsTo reports whether a function calls one that accept takes, through so many calls at most.
func (r *recognizer) leadsTo(fn *cfg.Func, depth int, accept func(*cfg.Func) bool) bool {
	return depth > 0 && slices.ContainsFunc(r.uses[fn.ID], func(a x86.Addr) bool {
		callee := r.functionAt(a)
		return callee != nil && !callee.NoReturn && (accept(callee) || r.leadsTo(callee, depth-1, accept))
	})
}

// isPure reports whether a function and its callees have no system call and write no global. That spares the trials of most.
func (r *recognizer) isPure(fn *cfg.Func, depth int) bool {
	hasEffect := func(fn *cfg.Func) bool {
		return slices.ContainsFunc(fn.Insts, func(in x86.Inst) bool {
			return in.Op == x86.SYSCALL || in.Is(x86.Locked) || in.Is(x86.WritesMem) && in.Mem.Base == x86.RIP
		})
	}
	return !hasEffect(fn) && !r.leadsTo(fn, depth, hasEffect)
}

// callees returns, in order, what a function calls or ends in. For a stub that is its resolver.
func (r *recognizer) callees(fn *cfg.Func) (callees []x86.Addr) {
	for i := range fn.Insts {
		in := &fn.Insts[i]
		callee := r.prog.FuncAt(in.Target())
		if in.Flow != x86.Call && in.Flow != x86.Jump || callee == fn || callee != nil && callee.NoReturn {
			continue
		}
		if stub := r.prog.StubAt(in.Target()); stub != nil && r.img.RelocAt(stub.Slot) != nil {
			callees = append(callees, x86.Addr(r.img.RelocAt(stub.Slot).Addend))
		} else {
			callees = append(callees, in.Target())
		}
	}
	return callees
}

// tellMemcpyFromMemmove renames the copy that strdup ends in, since glibc's two act alike.
func (r *recognizer) tellMemcpyFromMemmove() {
	var copies []x86.Addr
	for _, fn := range r.users[r.addressOf("malloc")] {
		callees := r.callees(fn)
		if !r.inLibrary(fn) || len(callees) != 3 || r.nameAt(callees[0]) != "strlen" || r.nameAt(callees[1]) != "malloc" {
			continue
		}
		last := callees[2:]
		if checked := r.functionAt(last[0]); checked != nil && r.nameAt(checked.Entry) == "" {
			last = r.callees(checked) // __memcpy_chk
		}
		if len(last) == 1 && r.nameAt(last[0]) == "memmove" {
			copies = append(copies, last[0])
		}
	}
	if copies = slices.Compact(copies); len(copies) == 1 && !r.isMusl {
		r.symbols[slices.IndexFunc(r.symbols, func(s image.Symbol) bool { return s.Addr == copies[0] })].Name = "memcpy"
	}
}
