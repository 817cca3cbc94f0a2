// Package logs reads reports back from the text that the runtime writes, in this release or an
// earlier one, among whatever else a log holds.
package logs

import (
	"bufio"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"hoist/internal/sys"
	"hoist/report"
)

// A Role is the part that a line plays in a report.
type Role uint8

// The roles.
const (
	Other       Role = iota // such as the program's own output
	Headline                // ==12==ERROR: hoist: heap-buffer-overflow on address ...
	Access                  // READ of size 4 at ...
	Form                    //   the allocated type has ...
	Frame                   //     #0 0x... in main (/bin/prog+0x1234)
	Position                // 0x... is located 0 bytes after 8-byte region [...)
	Variable                // 0x... is located 0 bytes after variable 'a' ...
	Event                   // freed by thread T0 here:
	Use                     // The uninitialized value decides a branch
	Origin                  // Uninitialized value was created by a heap allocation of size 8:
	Creation                // Thread T1 (name) created by T0 here:
	Leak                    // Direct leak of 8 byte(s) in 1 object(s) allocated from:
	Instruction             // Faulting instruction: ...
	Summary                 // SUMMARY: hoist: ...
	RoleCount
)

// PlainColor ends a line that is coloured.
const PlainColor = "\x1b[0m"

// keywords are a quick filter, so that most lines are not tried against the patterns.
var keywords = [RoleCount]string{
	Headline: "==", Access: " thread T", Form: " type has ", Frame: "    #", Position: " is located ", Variable: ") of size ", Event: " here:", Creation: " created by T",
	Use: report.UseLabel, Origin: report.OriginLabel, Leak: " allocated from:", Instruction: report.InstructionLabel, Summary: "SUMMARY: ",
}

var patterns = sync.OnceValue(func() (compiled [RoleCount]*regexp.Regexp) {
	const tool, hex = `(?:hoist|AddressSanitizer|LeakSanitizer)`, `(0x[0-9a-f]+)`
	const line, module = ` ([^ (]\S*):(\d+)`, ` \((?:([^)].*)\+` + hex + `|<unknown module>)\)`
	const thread = `T([\d?]+)(?: \(.*\))?`
	for r, pattern := range map[Role]string{
		Headline: `==(\d+)==(?:ERROR|WARNING|NOTE): ` + tool + `: (.*?(?:\((.+) vs (.+)\) on )?(?:` + hex + `|-(\d+)|uninitialized-value)` +
			`(?: at pc ` + hex + ` bp ` + hex + ` sp ` + hex + `)?(?: in thread ` + thread + `)?|.*)$`,
		Access: `(READ|WRITE) of (?:size (\d+)|unknown size) at (\S+) thread ` + thread + `$`,
		Form:   `  the (de)?allocated type has (?:(\d+) bytes and )?(?:the default alignment|an alignment of (\d+))$`,
		// The first release gave the module after the line.
		Frame:       `    #(\d+) ` + hex + `(?: in (.*?))??(?:` + line + `(?:` + module + `)?|` + module + `)$`,
		Position:    hex + ` is located \d+ bytes \w+(?: of)? (\d+)-byte region \[` + hex + `,`,
		Variable:    hex + ` is located \d+ bytes \w+(?: of)? ([a-z ]+?)(?: '(.*?)')??(?: in function '(.*?)')??(?: defined in '(.*):(\d+)')? \(` + hex + `\) of size (\d+)$`,
		Event:       `(?:previously )?(freed|allocated) by thread ` + thread + ` here:$`,
		Use:         report.UseLabel + `([a-z' ]+)(?:: (\S+))?$`,
		Origin:      report.OriginLabel + `(a \w+ \w+)(?: of size (\d+))?(?: of '(.*)')?:$`,
		Creation:    `Thread T(\d+)(?: \((.*)\))? created by T([\d?]+) here:$`,
		Leak:        `\w+ (?:leak|memory) of (\d+) byte\(s\) in (\d+) object\(s\) allocated from:$`,
		Instruction: report.InstructionLabel + `(.*)$`,
		Summary:     `(SUMMARY: ` + tool + `: \S+).*$`,
	} {
		compiled[r] = regexp.MustCompile(pattern)
	}
	return compiled
})

// A Line is a line of a log.
type Line struct {
	Text   string // with its line end
	Prefix string // what comes before the report's own words, such as a time stamp
	Role   Role
	// Frames holds the frame of a line in that role. Whoever resolves it may put several in its place.
	Frames []report.Frame

	fields []string // the groups of the role's pattern
}

// Scan reads a log line by line. Very long lines pass in pieces, as other text.
func Scan(log io.Reader, visit func(Line)) error {
	const longestLine = 64 << 10
	for in := bufio.NewReaderSize(log, longestLine); ; {
		text, err := in.ReadSlice('\n')
		if visit(Classify(string(text))); err == io.EOF {
			return nil
		} else if err != nil && err != bufio.ErrBufferFull {
			return err
		}
	}
}

// Classify takes the match that starts first, since a name within a line may look like anything.
func Classify(text string) Line {
	bare := strings.TrimSuffix(strings.TrimRight(text, " \t\r\n"), PlainColor)
	l := Line{Text: text}
	for r := Other + 1; r < RoleCount; r++ {
		if !strings.Contains(bare, keywords[r]) {
			continue
		}
		if fields := patterns()[r].FindStringSubmatch(bare); fields != nil && (l.Role == Other || len(fields[0]) > len(l.fields[0])) {
			l.Role, l.fields, l.Prefix = r, fields, strings.TrimSuffix(bare, fields[0])
		}
	}
	if f := l.fields; l.Role == Frame {
		l.Frames = []report.Frame{{
			PC: address(f[2]), Function: unescape(f[3]), File: unescape(f[4]), Line: int(number(f[5])),
			Module: unescape(f[6] + f[8]), Offset: uint64(number(f[7] + f[9])),
		}}
	}
	return l
}

// Verdict returns the words of a summary that come before its frame.
func (l *Line) Verdict() string { return l.fields[1] }

// Owner returns the function that a Variable line names, if any.
func (l *Line) Owner() string { return l.fields[4] }

func number(digits string) uintptr {
	n, _ := strconv.ParseUint(digits, 0, 64)
	return uintptr(n)
}

func address(digits string) sys.Addr { return sys.Addr(number(digits)) }

// unescape undoes sys.Text's Name.
func unescape(name string) string {
	var out []byte
	for i := 0; i < len(name); i++ {
		c := name[i]
		if strings.HasPrefix(name[i:], `\x`) && i+4 <= len(name) {
			if n, err := strconv.ParseUint(name[i+2:i+4], 16, 8); err == nil && (n < ' ' || n == 0x7f || n == 0xc2) {
				c, i = byte(n), i+3
			}
		}
		out = append(out, c)
	}
	return string(out)
}
