package bench

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/term"
)

// StatusLine returns a Runner.Progress that shows the present step on one line of a terminal, and
// nothing on any other file.
func StatusLine(file *os.File) func(step string) {
	if !term.IsTerminal(int(file.Fd())) {
		return func(string) {}
	}
	return func(step string) {
		quoted := strconv.Quote(step)
		fmt.Fprintf(file, "\r\x1b[K%.78s", quoted[1:len(quoted)-1])
	}
}
