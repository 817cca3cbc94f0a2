package translate

import (
	"slices"
	"sort"

	"hoist/abi"
	"hoist/x86"
	"hoist/x86/cfg"
	"hoist/x86/unwind"
)

// maxHops is how many short jumps a chain may have.
const maxHops = 8

// bridge links a short jump at an entry to a long jump on an island, and reports whether there is room.
// It prefers islands whose unwind rules are those of the entry.
func (p *patcher) bridge(entry cfg.Entry) bool {
	hops := maxHops
	if isOnlyLabel(entry) {
		hops = 1
	}
	want, described := p.rowAt(entry.Addr)
	unwinds := func(island cfg.Range) bool {
		if !described || !p.hasFDE(island) {
			return true
		}
		row, found := p.rowAt(island.Start)
		return found && row.CFA == want.CFA && row.Regs == want.Regs && row.CFA.Kind == unwind.Register
	}
	chain := p.chain(entry.Addr, hops, unwinds)
	if chain == nil {
		chain = p.chain(entry.Addr, hops, func(cfg.Range) bool { return true })
	}
	for i, at := range chain {
		if i+1 < len(chain) {
			p.add(patch{at: at, entry: entry.Addr, size: abi.ShortJump, next: chain[i+1]})
		} else {
			p.add(patch{at: at, entry: entry.Addr, size: abi.LongJump})
		}
	}
	return chain != nil
}

// chain returns the places of at most so many short jumps, the first at from, and of a long one.
// It tries each direction in turn, and hops as far as it can.
func (p *patcher) chain(from x86.Addr, hops int, suits func(cfg.Range) bool) (shortest []x86.Addr) {
	for _, forwards := range []bool{true, false} {
		chain := []x86.Addr{from}
		for len(chain) <= hops {
			at := chain[len(chain)-1]
			free := func(island cfg.Range) bool {
				return suits(island) && !slices.ContainsFunc(chain, func(hop x86.Addr) bool { return hop < island.End && island.Start < hop+abi.ShortJump })
			}
			if long := p.islands(at, abi.LongJump, free); len(long) > 0 {
				shortest, hops = append(chain, long[0]), len(chain)-1
				break
			}
			next := slices.DeleteFunc(p.islands(at, abi.ShortJump, free), func(hop x86.Addr) bool { return hop > at != forwards })
			if len(next) == 0 {
				break
			} else if forwards {
				chain = append(chain, slices.Max(next))
			} else {
				chain = append(chain, slices.Min(next))
			}
		}
	}
	return shortest
}

// islands lists the places for size bytes that a short jump can reach, those in padding first.
func (p *patcher) islands(from x86.Addr, size x86.Addr, suits func(cfg.Range) bool) (found []x86.Addr) {
	reach := cfg.Range{Start: from + abi.ShortJump - 128, End: from + abi.ShortJump + 127 + size}
	spare := p.Program.Padding(reach)
	for at := reach.Start - min(cfg.MaxShadow, reach.Start); at < reach.End; at++ {
		if p.redirected[at] {
			// The code after a patched entry is dead, up to the next place that control may arrive at.
			spare = append(spare, cfg.Range{Start: at + abi.LongJump, End: at + x86.Addr(p.Program.Shadow(at))})
		}
	}
	for _, room := range spare {
		free := x86.Addr(0)
		for at := max(room.Start, reach.Start); at < min(room.End, reach.End); at++ {
			if free++; p.taken[at] {
				free = 0
			}
			if island := (cfg.Range{Start: at + 1 - size, End: at + 1}); free >= size && suits(island) {
				found, free = append(found, island.Start), 0
			}
		}
	}
	return found
}

// hasFDE reports whether an original unwind entry touches a range.
func (j *job) hasFDE(r cfg.Range) bool {
	fdes := j.img.Unwind.FDEs
	i := sort.Search(len(fdes), func(i int) bool { return fdes[i].Start >= r.End })
	return i > 0 && (fdes[i-1].End > r.Start || fdes[i-1].Start >= r.Start)
}

// rowAt returns the original's rules for unwinding from an address, if it has any.
func (p *patcher) rowAt(addr x86.Addr) (*unwind.Row, bool) {
	fde := p.img.Unwind.Find(addr)
	if fde == nil {
		return nil, false
	}
	if p.rows[fde] == nil {
		rows, err := fde.Rows()
		if err != nil {
			return nil, false
		}
		p.rows[fde] = rows
	}
	return p.rows[fde].At(addr), true
}

// describeIslands gives each island that has no FDE the unwind rules of the entry that jumps to it.
func (j *job) describeIslands() (fragments []*unwind.Fragment, addresses []x86.Addr) {
	var encoder unwind.Encoder
	for _, p := range j.patches {
		if p.at == p.entry {
			continue
		}
		if fde := j.img.Unwind.Find(p.entry); fde != nil && !j.hasFDE(cfg.Range{Start: p.at, End: p.at + x86.Addr(p.size)}) {
			// The entry's own fragment has been made from the same row, so this cannot fail.
			fragment, _ := encoder.Encode(fde, uint32(p.size), []unwind.Span{{Origin: p.entry}})
			fragments, addresses = append(fragments, fragment), append(addresses, p.at)
		}
	}
	return fragments, addresses
}
