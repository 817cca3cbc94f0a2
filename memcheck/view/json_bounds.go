package view

import (
	"hoist/memcheck"
	"hoist/x86/cfg"
)

type boundJSON struct {
	By   string `json:"by"`
	At   string `json:"at"`
	From string `json:"from,omitempty"`
	verdictJSON
	Origin   int32         `json:"origin"`
	Size     int32         `json:"size"`
	Operands [2]*exprJSON  `json:"operands"`
	Sweep    *sweepJSON    `json:"sweep,omitempty"`
	Premises []premiseJSON `json:"premises,omitempty"`
	Extents  []extentJSON  `json:"extents,omitempty"`
}

type premiseJSON struct {
	Kind  string    `json:"kind"`
	Value *exprJSON `json:"value"`
	Limit uint64    `json:"limit,string"`
}

type extentJSON struct {
	InFrame bool  `json:"in_frame"`
	Low     int64 `json:"low,string"`
	High    int64 `json:"high,string"`
}

func newBoundJSON(f *cfg.Func, b *memcheck.Bound) boundJSON {
	out := boundJSON{
		By: b.By.String(), At: f.Insts[b.Inst].Addr.String(), verdictJSON: newVerdictJSON(&b.Verdict), Origin: b.Origin, Size: b.Size,
		Operands: [2]*exprJSON{newExprJSON(b.Operands[0]), newExprJSON(b.Operands[1])}, Sweep: newSweepJSON(b.Sweep),
	}
	if b.From != cfg.NoBlock {
		out.From = edgeSource(f, b.From).String()
	}
	for _, g := range b.Premises {
		out.Premises = append(out.Premises, premiseJSON{g.Kind.String(), newExprJSON(g.Test.Value), g.Test.Limit})
	}
	for _, e := range b.Extents {
		out.Extents = append(out.Extents, extentJSON{e.InFrame, e.Low, e.High})
	}
	return out
}
