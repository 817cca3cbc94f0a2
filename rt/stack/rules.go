package stack

import (
	"hoist/abi"
	"hoist/internal/sys"
)

// rules is a direct-mapped cache of the rule at each return address, and displaced is its victim cache.
// An entry is one word, the address's tag above its rule, so that threads share them with no lock.
var rules, displaced [1 << ruleIndexBits]ruleEntry

const ruleIndexBits = 14

type ruleEntry uint64

func (e ruleEntry) isFor(pc sys.Addr) bool { return sys.Addr(e>>abi.RuleBits) == pc>>ruleIndexBits }
func (e ruleEntry) rule() abi.Rule         { return abi.Rule(e % (1 << abi.RuleBits)) }

//hoist:inline
func ruleAfterCall(pc sys.Addr) abi.Rule {
	if e := rules[pc%(1<<ruleIndexBits)]; e.isFor(pc) {
		return e.rule()
	}
	return findRule(pc)
}

//go:noinline
func findRule(pc sys.Addr) abi.Rule {
	i := pc % (1 << ruleIndexBits)
	if rules[i] != 0 {
		if e := displaced[i]; e.isFor(pc) {
			return e.rule()
		}
		displaced[i] = rules[i]
	}
	// Anything but the end of a call is no return address, and following it could fault.
	m, row, found := RowAt(pc - 1)
	if !found || !row.Kind.IsCall() || m.Bias+sys.Addr(row.End) != pc {
		row.Rule = abi.Rule(abi.Outermost)
	}
	rules[i] = ruleEntry(pc>>ruleIndexBits)<<abi.RuleBits | ruleEntry(row.Rule)
	return row.Rule
}

func forgetRules() {
	clear(rules[:])
	clear(displaced[:])
}

// ListKnownCalls fills a list with the return addresses whose rules are cached, and returns their number.
func ListKnownCalls(list []sys.Addr) (n int) {
	for i, e := range &rules {
		if e != 0 && n < len(list) {
			list[n] = sys.Addr(e>>abi.RuleBits)<<ruleIndexBits | sys.Addr(i)
			n++
		}
	}
	return n
}

// LearnCalls caches the rules of those return addresses that lie in a module.
func LearnCalls(list []sys.Addr) {
	for _, pc := range list {
		if ModuleAt(pc) != nil {
			ruleAfterCall(pc)
		}
	}
}
