// Package propagation says how undefined bits pass through an instruction. It takes the instruction,
// and gives an abi.Step for the runtime's tracker.
//
// An operation that its table does not list defines all that it writes, which cannot cause a false report.
package propagation

import (
	"regexp"
	"strings"
	"sync"

	"hoist/abi"
	"hoist/x86"
)

// A rule completes the Step of one family of operations.
type rule func(b *builder)

// table is searched in order. A name has lost the v of its VEX form.
var table = []struct {
	names string
	rule  rule
}{
	{`mov|movzx|movnti|movdiri|kmov[bwdq]`, unary(abi.Extends)},
	{`movsx|movsxd`, unary(abi.SignExtends)},
	{`not|knot[bwdq]`, (*builder).not},
	{`cbw|cwde|cdqe|cwd|cdq|cqo`, (*builder).widenAccumulator},
	{`push`, (*builder).push},
	{`pop`, (*builder).pop},
	{`lea`, (*builder).lea},
	{`add|kadd[bwdq]`, binary(abi.Adds, 0)},
	{`adc`, binary(abi.Adds, abi.TakesCarry)},
	{`sub`, binary(abi.Subtracts, 0)},
	{`sbb`, binary(abi.Subtracts, abi.TakesCarry)},
	{`inc`, byOne(abi.Adds)},
	{`dec`, byOne(abi.Subtracts)},
	{`neg`, (*builder).neg},
	{`cmp`, comparison(abi.Subtracts)},
	{`test|ktest[bwdq]`, comparison(abi.Ands)},
	{`kortest[bwdq]`, comparison(abi.Ors)},
	{`and|kand[bwdq]`, binary(abi.Ands, 0)},
	{`andn|kandn[bwdq]`, binary(abi.AndsNot, 0)},
	{`or|kor[bwdq]`, binary(abi.Ors, 0)},
	{`xor|kxn?or[bwdq]`, binary(abi.Xors, 0)},
	{`i?mul|mulx`, (*builder).multiply},
	{`i?div`, (*builder).divide},
	{`crc32|bextr|rcl|rcr`, binary(abi.Mixes, 0)},
	{`adcx`, addByFlag(x86.CondB)},
	{`adox`, addByFlag(x86.CondO)},
	{`shl|shlx|kshiftl[bwdq]`, binary(abi.ShiftsLeft, 0)},
	{`shr|shrx|kshiftr[bwdq]`, binary(abi.ShiftsRight, 0)},
	{`sar|sarx`, binary(abi.ShiftsSigned, 0)},
	{`rol`, binary(abi.RotatesLeft, 0)},
	{`ror|rorx`, binary(abi.RotatesRight, 0)},
	{`shld`, doubleShift(abi.ShiftsLeft)},
	{`shrd`, doubleShift(abi.ShiftsRight)},
	{`cmovcc`, binary(abi.Selects, 0)},
	{`setcc`, unary(abi.Sets)},
	{`xchg`, binary(abi.Exchanges, 0)},
	{`xadd`, binary(abi.ExchangesAndAdds, 0)},
	{`cmpxchg`, binary(abi.ComparesAndExchanges, 0)},
	{`bt[crs]?`, (*builder).bitTest},
	{`bsf|tzcnt`, unary(abi.ScansUp)},
	{`bsr|lzcnt`, unary(abi.ScansDown)},
	{`blsr`, unary(abi.ClearsLowest)},
	{`blsi|blsmsk`, unary(abi.IsolatesBelow)},
	{`bzhi`, binary(abi.ClearsHigh, 0)},
	{`popcnt`, unary(abi.Counts)},
	{`pext`, binary(abi.Extracts, 0)},
	{`pdep`, binary(abi.Deposits, 0)},
	{`bswap|movbe`, (*builder).swapBytes},
	{`kunpck..`, (*builder).joinMasks},
	{`movs|stos|lods|cmps|scas`, (*builder).repeat},
	{`f(i?ld.*|bld|i?stt?p?|bstp|xch|cmov.*|.*com.*|i?(add|subr?|mul|divr?)p?|abs|chs|sqrt|sin|cos|sincos|pa?tan|2xm1|yl2x.*|scale|rndint|xtract|prem1?|freep|incstp|decstp)`, (*builder).x87},

	{`mov(nt|a|u)p[sd]|mov(dq[au]|ntdqa?)\d*|lddqu`, (*builder).moveVector},
	{`p?maskmov(ps|pd|d|dqu)|pmaskmovq`, (*builder).moveMasked},
	{`p?compress.*`, sideBySide(abi.Compresses)},
	{`p?expand.*`, sideBySide(abi.Expands)},
	{`p?(gather|scatter)[dq]([dq]|p[sd])`, (*builder).byIndexes},
	{`mov[dqw]|movs[sdh]`, (*builder).moveScalar},
	{`mov[hl]p[sd]|movhlps|movlhps`, (*builder).moveHalf},
	{`mov(d|sh|sl)dup`, (*builder).duplicate},
	{`p?broadcast([bwdq]|s[sd]|[fi]\d.*)`, (*builder).broadcast},
	{`pmov[sz]x..|pmov(s|us)?[wdq][bwd]`, (*builder).resize},
	{`pack..(wb|dw)`, (*builder).pack},
	{`pextr[bwdq]|extract(ps|[fi].*)`, (*builder).extract},
	{`pinsr[bwdq]|insert[fi].*`, (*builder).insert},
	{`insertps`, (*builder).insertSingle},
	{`p?unpck[hl].*`, (*builder).interleave},
	{`shufp[sd]|pshuf(d|hw|lw)|permilp[sd]|perm(q|pd)|shuf[fi].*`, (*builder).shuffle},
	{`perm2[fi]128`, (*builder).permuteHalves},
	{`palignr|align[dq]|ps[lr]ldq`, (*builder).slide},
	{`blendp[sd]|pblend[wd]`, (*builder).blend},
	{`blendvp[sd]|pblendvb`, (*builder).blendBySign},
	{`p?blendm.*`, (*builder).blendByMask},
	{`pshufb|perm([bwd]|ps)|perm[it]2.*`, (*builder).shuffleByIndex},
	{`pand[dq]?|andp[sd]`, bitwise(abi.AndsVectors)},
	{`pandn[dq]?|andnp[sd]`, bitwise(abi.AndsNotVectors)},
	{`por[dq]?|orp[sd]`, bitwise(abi.OrsVectors)},
	{`pxor[dq]?|xorp[sd]`, bitwise(abi.XorsVectors)},
	{`pternlog[dq]`, (*builder).ternary},
	{`ptest`, (*builder).testVectors},
	{`(pcmp(eq|gt|u)?|ptestn?m)[bwdq]`, (*builder).compareLanes},
	{`pminu[bwdq]`, bitwise(abi.TakesLeast)},
	{`psll[wdq]`, shiftLanes(abi.ShiftsLanesLeft)},
	{`psrl[wdq]`, shiftLanes(abi.ShiftsLanesRight)},
	{`psra[wdq]`, shiftLanes(abi.ShiftsLanesSigned)},
	{`pmovmskb|movmskp[sd]|pmov[bwdq]2m`, (*builder).gatherSigns},
	{`pmovm2[bwdq]`, (*builder).spreadBits},
	{`u?comis[sdh]`, (*builder).compareScalars},
	{`cvt.*2.*`, (*builder).convert},
	{`p?h(add|sub)(p[sd]|s?w|d)`, (*builder).horizontal},
	{`pmulu?dq`, (*builder).multiplyEven},
	{`pmaddubsw`, lanesOf(2)},
	{`pmaddwd|pdp.*`, lanesOf(4)},
	{`psadbw|pmadd52.*`, lanesOf(8)},
	{`aes.*|sha.*`, lanesOf(16)},
	{`pclmulqdq`, (*builder).multiplyCarryless},
	{`p(add|sub|avg|max|min|mul|abs|sign|opcnt|lzcnt|s(ll|rl|ra)v|ro[lr]v?|sh[lr]dv?)(u?s?|l|h|hu|hrs)[bwdq]`, lanesOf(0)},
	{`(add|sub|addsub|mul|div|max|min|cmp|range|scalef|fn?m(add|sub|addsub|subadd)\d*)[ps][sdh]`, lanesOf(0)},
	{`(sqrt|rcp|rsqrt|round|rndscale|getexp|getmant|reduce)\d*[ps][sdh]`, (*builder).unaryLanes},
}

// A family is what the table says of one operation.
type family struct {
	name  string
	rule  rule
	isVEX bool // or EVEX: the destination is no source, and its upper bytes are cleared
}

var (
	patterns = sync.OnceValue(func() (all []*regexp.Regexp) {
		for _, row := range table {
			all = append(all, regexp.MustCompile("^(?:"+row.names+")$"))
		}
		return all
	})
	families sync.Map // by x86.Op
)

func familyOf(op x86.Op) *family {
	if known, found := families.Load(op); found {
		return known.(*family)
	}
	f := new(family)
	f.name, f.isVEX = strings.CutPrefix(op.String(), "v")
	for i, pattern := range patterns() {
		if pattern.MatchString(f.name) {
			f.rule = table[i].rule
			break
		}
	}
	families.Store(op, f)
	return f
}

// laneOf returns the size of the element that ends a name such as paddw or addsd.
func laneOf(name string) uint8 {
	last := name[len(name)-1]
	if isFloat := name[0] != 'p' && len(name) > 2 && strings.Contains("ps", name[len(name)-2:len(name)-1]) || strings.HasPrefix(name, "perm") && name[len(name)-2] == 'p'; isFloat {
		return map[byte]uint8{'h': 2, 's': 4, 'd': 8}[last]
	}
	return letterSize(last)
}

func letterSize(letter byte) uint8 { return 1 << max(strings.IndexByte("bwdq", letter), 0) }

// isScalar recognises a name such as addsd.
func isScalar(name string) bool { return name[0] != 'p' && name[len(name)-2] == 's' }
