package rt

// options are the run-time options. The zero value is the default.
type options struct {
	ignoreChildren bool
}

// IgnoreChildren is the option that lets executed programs run untranslated.
const IgnoreChildren = "trace_children=0"

func (o *options) parse(text string) {
	o.ignoreChildren = text == IgnoreChildren
}
