package view

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"hoist/internal/jsontext"
	"hoist/memcheck"
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// jsonVersion changes when a reader of the old format would misread the new one.
const jsonVersion = 1

// WriteJSON writes the plans as one JSON object, with each function on a line of its own.
func (s *Subject) WriteJSON(w io.Writer) error { return s.write(w, jsonFormat{s}) }

type jsonFormat struct{ *Subject }

func (j jsonFormat) begin(out *bytes.Buffer) error {
	title, err := json.Marshal(j.Title)
	fmt.Fprintf(out, `{"version":%d,"binary":%s,"granule":%d,"redzone":%d,"functions":[`+"\n",
		jsonVersion, title, memcheck.Granule, memcheck.Redzone)
	return err
}

func (j jsonFormat) function(out *bytes.Buffer, f *cfg.Func, plan *memcheck.Plan, _ *totals) error {
	if f != j.Funcs[0] {
		out.WriteByte(',')
	}
	return jsontext.NewEncoder(out).Encode(newFunctionJSON(f, plan))
}

func (jsonFormat) end(out *bytes.Buffer, all *totals) error {
	tally, err := json.Marshal(all.tally())
	fmt.Fprintf(out, `],"totals":%s}`+"\n", tally)
	return err
}

type functionJSON struct {
	Address   string        `json:"address"`
	Name      string        `json:"name"`
	Level     string        `json:"level"`
	Accesses  []accessJSON  `json:"accesses"`
	Guards    []guardJSON   `json:"guards"`
	NoResume  []string      `json:"no_resume"`
	Reentries []reentryJSON `json:"reentries"`
	Bounds    []boundJSON   `json:"bounds,omitempty"`
}

type accessJSON struct {
	At           string      `json:"at"`
	Index        uint8       `json:"index"`
	Size         int32       `json:"size"`
	Read         bool        `json:"read"`
	Write        bool        `json:"write"`
	Space        string      `json:"space"`
	Address      verdictJSON `json:"address,omitzero"`
	Alignment    verdictJSON `json:"alignment,omitzero"`
	Invalidation verdictJSON `json:"invalidation,omitzero"`
}

type verdictJSON struct {
	Fate  string            `json:"fate"`
	Pass  string            `json:"pass"`
	Guard *memcheck.GuardID `json:"guard,omitempty"`
}

type reentryJSON struct {
	At     string      `json:"at"`
	Guards []guardJSON `json:"guards"`
}

type guardJSON struct {
	Kind      string   `json:"kind"`
	Pass      string   `json:"pass"`
	At        string   `json:"at"`
	From      string   `json:"from,omitempty"`
	Origin    int32    `json:"origin"`
	DeadRegs  []string `json:"dead_regs"`
	LiveFlags []string `json:"live_flags"`

	Start   *exprJSON  `json:"start,omitempty"`
	Size    int32      `json:"size,omitempty"`
	Offsets []int32    `json:"offsets,omitempty"`
	ByValue bool       `json:"by_value,omitempty"`
	Length  *exprJSON  `json:"length,omitempty"`
	Sweep   *sweepJSON `json:"sweep,omitempty"`
	Certain bool       `json:"certain,omitempty"`
	Value   *exprJSON  `json:"value,omitempty"`
	Limit   *uint64    `json:"limit,omitempty,string"`
}

type sweepJSON struct {
	Steps  *exprJSON `json:"steps"`
	Shift  uint8     `json:"shift"`
	Stride *exprJSON `json:"stride"`
	Down   bool      `json:"down"`
}

// Numbers of 64 bits are strings, since many readers would round them.
type exprJSON struct {
	Const int64      `json:"const,string"`
	Terms []termJSON `json:"terms"`
}

type termJSON struct {
	Coef   int64  `json:"coef,string"`
	Reg    string `json:"reg"`
	Slot   *int32 `json:"slot,omitempty"`
	Extend string `json:"extend,omitempty"`
	Bias   int32  `json:"bias,omitempty"`
}

func newFunctionJSON(f *cfg.Func, plan *memcheck.Plan) functionJSON {
	out := functionJSON{
		Address: f.Entry.String(), Name: f.String(), Level: plan.Level.String(), Guards: newGuardsJSON(f, plan, plan.Guards),
		Accesses: make([]accessJSON, len(plan.Accesses)), NoResume: []string{}, Reentries: []reentryJSON{},
	}
	var made []x86.Access
	for i := range plan.Accesses {
		a := &plan.Accesses[i]
		made = f.Insts[a.Inst].Accesses(made[:0])
		out.Accesses[i] = accessJSON{
			f.Insts[a.Inst].Addr.String(), a.Index, a.Descriptor.Size, made[a.Index].Read, made[a.Index].Write,
			a.Descriptor.Space.String(), newVerdictJSON(&a.Address), newVerdictJSON(&a.Alignment), newVerdictJSON(&a.Invalidation),
		}
	}
	for id, point := range plan.Points {
		if !point.Resume {
			out.NoResume = append(out.NoResume, f.Insts[id].Addr.String())
		}
	}
	for _, r := range plan.Reentries {
		out.Reentries = append(out.Reentries, reentryJSON{f.Insts[r.Inst].Addr.String(), newGuardsJSON(f, plan, r.Guards)})
	}
	for i := range plan.Bounds {
		out.Bounds = append(out.Bounds, newBoundJSON(f, &plan.Bounds[i]))
	}
	return out
}

func newVerdictJSON(v *memcheck.Verdict) (out verdictJSON) {
	if v.Fate == memcheck.NotRequired {
		return out
	}
	if out.Fate, out.Pass = v.Fate.String(), v.Reason.String(); v.Guard != memcheck.NoGuard {
		out.Guard = &v.Guard
	}
	return out
}

func newGuardsJSON(f *cfg.Func, plan *memcheck.Plan, guards []memcheck.Guard) []guardJSON {
	list := make([]guardJSON, len(guards))
	for i := range guards {
		g, point := &guards[i], plan.Points[guards[i].Inst]
		out := &list[i]
		*out = guardJSON{
			Kind: g.Kind.String(), Pass: g.Reason.String(), At: f.Insts[g.Inst].Addr.String(), Origin: g.Origin,
			DeadRegs: members(point.DeadRegs), LiveFlags: members(point.LiveFlags),
		}
		if g.From != cfg.NoBlock {
			out.From = edgeSource(f, g.From).String()
		}
		out.setClaim(g)
	}
	return list
}

func (out *guardJSON) setClaim(g *memcheck.Guard) {
	switch g.Kind {
	case memcheck.Probe, memcheck.NoCode:
		out.Start, out.Size, out.Offsets, out.ByValue = newExprJSON(regstate.ExprOf(g.Mem)), g.Size, g.Offsets, g.ByValue
	case memcheck.Align:
		out.Value, out.Limit = newExprJSON(memcheck.Expr{Terms: []memcheck.Term{{Coef: 1, Reg: g.Reg}}}), new(uint64(g.Modulus))
	case memcheck.Range:
		out.Start, out.Length, out.Certain = newExprJSON(g.Span.Start), newExprJSON(g.Span.Length), g.Span.Certain
		out.Sweep = newSweepJSON(g.Span.Sweep)
	case memcheck.AtMost, memcheck.Multiple:
		out.Value, out.Limit = newExprJSON(g.Test.Value), &g.Test.Limit
	}
}

func newSweepJSON(s *memcheck.Sweep) *sweepJSON {
	if s == nil {
		return nil
	}
	return &sweepJSON{newExprJSON(s.Steps), s.Shift, newExprJSON(s.Stride), s.Down}
}

func newExprJSON(e memcheck.Expr) *exprJSON {
	out := &exprJSON{e.Const, make([]termJSON, len(e.Terms))}
	for i := range e.Terms {
		t := &e.Terms[i]
		extend := [...]string{regstate.Zero32: "zero", regstate.Sign32: "sign"}[t.Ext]
		if out.Terms[i] = (termJSON{t.Coef, t.Reg.String(), nil, extend, t.Bias}); t.Slot {
			out.Terms[i].Slot = &t.Disp
		}
	}
	return out
}

// members lists the names in a set of registers or flags, which prints as "{a b}".
func members(set fmt.Stringer) []string { return strings.Fields(strings.Trim(set.String(), "{}")) }
