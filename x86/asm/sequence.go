package asm

// A Sequence is code that is encoded once and inserted many times, each time with labels of
// its own. It is immutable, so goroutines may share it.
type Sequence struct {
	body   *Assembler
	params int
}

// NewSequence records what build assembles. Each insertion gives values to the params.
// The code goes to the section that is current at the insertion, except what follows a
// call of Section; the name "" leads back. Mistakes are reported where it is inserted.
func NewSequence(params int, build func(a *Assembler, params []Label)) *Sequence {
	a := New(Symbol{}, "")
	labels := make([]Label, params)
	for i := range labels {
		labels[i] = a.NewLabel()
	}
	build(a, labels)
	for _, l := range labels {
		if a.labels[l].kind != labelUnbound {
			a.failf(ErrDuplicate, "the sequence gives its parameter %d a value", l)
		}
	}
	return &Sequence{body: a, params: params}
}

// Insert adds a copy of seq, with args for its parameters. The current section stays current.
func (a *Assembler) Insert(seq *Sequence, args ...Label) {
	if len(args) != seq.params {
		a.failf(ErrOperand, "a sequence of %d parameters with %d arguments", seq.params, len(args))
		return
	}
	body, home := seq.body, a.cur.name
	in := insertion{args: args, body: body, firstLabel: Label(len(a.labels)), firstNode: int32(len(a.nodes))}
	var room [4]label
	starts := room[:0]
	for i := range body.sections {
		from := &body.sections[i]
		if i > 0 {
			a.Section(from.name)
		}
		starts = append(starts, a.here())
		in.copySection(a.begin(), from)
	}
	a.Section(home)
	for _, l := range body.labels[1+seq.params:] {
		a.newLabel(in.place(l, starts))
	}
	for _, n := range body.nodes {
		a.nodes = append(a.nodes, draftNode{n.kind, n.symbol, in.expr(n.value), in.place(n.at, starts)})
	}
	for _, f := range body.faults {
		a.faults = append(a.faults, fault{in.place(f.at, starts), f.kind, f.detail})
	}
}

// An insertion translates the labels of a sequence to those of the object that it joins.
type insertion struct {
	body       *Assembler
	args       []Label
	firstLabel Label
	firstNode  int32
}

func (in *insertion) label(l Label) Label {
	switch params := Label(len(in.args)); {
	case l <= 0:
		return l
	case l <= params:
		return in.args[l-1].orInvalid()
	case int(l) < len(in.body.labels):
		return in.firstLabel + l - params - 1
	}
	return Label(0).orInvalid()
}

func (in *insertion) expr(e Expr) Expr {
	return newExpr(in.label(e.plus()), in.label(e.minus()), e.constant)
}

// place translates a label's value, given where each section of the sequence starts.
func (in *insertion) place(l label, starts []label) label {
	switch l.kind {
	case labelPlaced:
		start := starts[l.section]
		l.mark, l.section = l.after(start.mark), start.section
	case labelNode:
		l.pos += in.firstNode
	}
	return l
}

func (m mark) after(start mark) mark { return mark{start.pos + m.pos, start.gap + m.gap} }

func (in *insertion) copySection(to, from *section) {
	start := to.here()
	to.bytes = append(to.bytes, from.bytes...)
	to.align, to.isCode = max(to.align, from.align), to.isCode || from.isCode
	for _, g := range from.gaps[1:] {
		g.pos, g.target = start.pos+g.pos, in.label(g.target)
		to.gaps = append(to.gaps, g)
	}
	for _, f := range from.fixups {
		f.mark, f.value = f.after(start), in.expr(f.value)
		to.fixups = append(to.fixups, f)
	}
}
