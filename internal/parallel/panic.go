package parallel

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
)

// A Panic is a fault in hoist itself, with the place where it first showed.
type Panic struct {
	Value any
	Place string
}

func (p *Panic) Error() string { return fmt.Sprintf("internal error in %s: %v", p.Place, p.Value) }

// Catch, when deferred, recovers from a panic and passes it on as a Panic.
func Catch(handle func(*Panic)) {
	switch value := recover().(type) {
	case nil:
	case *Panic:
		handle(value)
	default:
		handle(&Panic{value, origin()})
	}
}

// origin names the function that is panicking.
func origin() string {
	const ownFrames = 3 // Callers, origin and Catch
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers)])
	for {
		frame, more := frames.Next()
		if !more || strings.HasPrefix(frame.Function, "hoist/") || strings.HasPrefix(frame.Function, "main.") {
			return fmt.Sprintf("%s (%s:%d)", frame.Function, filepath.Base(frame.File), frame.Line)
		}
	}
}
