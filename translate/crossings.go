package translate

import (
	"cmp"
	"slices"

	"hoist/abi"
	"hoist/x86/asm"
)

// crossingTable lists the ways into the tracking copies.
func (j *job) crossingTable(linker *asm.Linker) (table []abi.Crossing) {
	for i, unit := range j.units {
		for _, c := range unit.Crossings {
			table = append(table, abi.Crossing{From: abi.Addr(c.From), To: abi.Addr(linker.Addr(i, c.Location))})
		}
	}
	slices.SortFunc(table, func(a, b abi.Crossing) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	return table
}
