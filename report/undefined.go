package report

// A Use says how an uninitialised value was used.
type Use uint8

// The uses. AsArgument and InBuffer come with a Parameter.
const (
	AsCondition Use = iota
	AsValue
	AsArgument
	InBuffer
	AsChecked
	UseCount
)

var uses = [UseCount]struct{ name, phrase string }{
	AsCondition: {"condition", "decides a branch"},
	AsValue:     {"address", "is used as an address"},
	AsArgument:  {"argument", "is an argument of a system call"},
	InBuffer:    {"buffer", "is in a buffer of a system call"},
	AsChecked:   {"checked", "has been found by the program's own check"},
}

// String returns the name of the use in JSON.
func (u Use) String() string { return uses[u].name }

// Phrase returns the words for the use in text.
func (u Use) Phrase() string { return uses[u].phrase }

// An Origin says where an uninitialised value was made.
type Origin struct {
	Kind     OriginKind
	Size     uintptr // of a block, or 0 if that is not known
	Variable string  // of a frame, if that is known
	Stack    []Frame // for a frame, only its function
}

// An OriginKind is a sort of Origin.
type OriginKind uint8

// The sorts.
const (
	NoOrigin OriginKind = iota
	FromBlock
	FromFrame
	FromRequest
	OriginKindCount
)

var originKinds = [OriginKindCount]struct{ name, phrase string }{
	FromBlock: {"heap", "a heap allocation"}, FromFrame: {"stack", "a stack allocation"}, FromRequest: {"request", "a client request"},
}

// String returns the name of the sort in JSON.
func (k OriginKind) String() string { return originKinds[k].name }

// Phrase returns the words for the sort in text.
func (k OriginKind) Phrase() string { return originKinds[k].phrase }

// Words that readers of the text look for.
const (
	UseLabel    = "The uninitialized value "
	OriginLabel = "Uninitialized value was created by "
)

// Use appends the words that say how a value was used.
func (t Text) Use(r *Report) {
	if t.Add(UseLabel, r.Use.Phrase()); r.Parameter != "" {
		t.Add(": ", r.Parameter)
	}
}

// Origin appends the words that say where a value was made.
func (t Text) Origin(o *Origin) {
	if t.Add(OriginLabel, o.Kind.Phrase()); o.Size != 0 {
		t.number(" of size ", o.Size)
	}
	if o.Variable != "" {
		t.Add(" of '")
		t.Name(o.Variable)
		t.Add("'")
	}
}
