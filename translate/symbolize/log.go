package symbolize

import (
	"bufio"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"hoist/x86"
)

// A role is the part that a line plays in a report.
type role uint8

const (
	other       role = iota // such as the program's own output
	headline                // ==12==ERROR: hoist: heap-buffer-overflow on address ...
	access                  // READ of size 4 at ...
	frame                   //     #0 0x... in main (/bin/prog+0x1234)
	position                // 0x... is located 0 bytes after 8-byte region [...)
	event                   // freed by thread T0 here:
	leak                    // Direct leak of 8 byte(s) in 1 object(s) allocated from:
	instruction             // Faulting instruction: ...
	summary                 // SUMMARY: hoist: ...
	roleCount
)

const instructionLabel = "Faulting instruction: "

// keywords spare most lines the patterns.
var keywords = [roleCount]string{
	headline: "==", access: " thread T", frame: "    #", position: " is located ", event: " here:",
	leak: " allocated from:", instruction: instructionLabel, summary: "SUMMARY: ",
}

var patterns = sync.OnceValue(func() (compiled [roleCount]*regexp.Regexp) {
	const tool = `(?:hoist|AddressSanitizer|LeakSanitizer)`
	for r, pattern := range map[role]string{
		headline:    `==(\d+)==(?:ERROR|WARNING|NOTE): ` + tool + `: (.*?(0x[0-9a-f]+).*?(?: in thread (T\S+))?|.*)$`,
		access:      `(READ|WRITE) of (?:size (\d+)|unknown size) at (\S+) thread (T\S+)$`,
		frame:       `    #(\d+) (0x[0-9a-f]+)(?: in (.*?))??(?: ([^ (]\S*):(\d+))? \((?:([^)].*)\+0x([0-9a-f]+)|<unknown module>)\)$`,
		position:    `0x[0-9a-f]+ is located (\d+) bytes (before|after|inside)(?: of)? (\d+)-byte region \[(0x[0-9a-f]+),`,
		event:       `(?:previously )?(freed|allocated) by thread (T\S+) here:$`,
		leak:        `(\w+ (?:leak|memory)) of (\d+) byte\(s\) in (\d+) object\(s\) allocated from:$`,
		instruction: instructionLabel + `(.*)$`,
		summary:     `(SUMMARY: ` + tool + `: (\S+)).*$`,
	} {
		compiled[r] = regexp.MustCompile(pattern)
	}
	return compiled
})

// A logLine is a line of a log, with the groups of its role's pattern.
type logLine struct {
	text   string // with its line end
	prefix string // what comes before the match, such as a time stamp
	role   role
	fields []string
	frames []Frame // what a frame stands for; nil if the line is complete as it is
}

// scan reads a log line by line. It resolves frames, and adds the faulting instruction to each
// report that lacks it. Very long lines pass in pieces, as other text.
func (s *Symbolizer) scan(log io.Reader, visit func(logLine)) error {
	const longestLine = 64 << 10
	var faulting string
	var previous role
	for in := bufio.NewReaderSize(log, longestLine); ; {
		text, err := in.ReadSlice('\n')
		l := classify(string(text))
		switch l.role {
		case frame:
			if path, addr, raw := rawFrame(l.fields); raw {
				l.frames = s.Resolve(path, addr, unescape(l.fields[3]))
				if previous == access {
					faulting = s.module(path).accessAt(addr)
				}
			}
		case headline, instruction:
			faulting = ""
		case summary:
			if faulting != "" {
				visit(classify(l.prefix + instructionLabel + faulting + "\n"))
			}
		}
		visit(l)
		if previous = l.role; err == io.EOF {
			return nil
		} else if err != nil && err != bufio.ErrBufferFull {
			return err
		}
	}
}

// classify takes the match that starts first, since a name within a line may look like anything.
func classify(text string) logLine {
	bare := strings.TrimSuffix(strings.TrimRight(text, " \t\r\n"), plainColor)
	l := logLine{text: text}
	for r := other + 1; r < roleCount; r++ {
		if !strings.Contains(bare, keywords[r]) {
			continue
		}
		if fields := patterns()[r].FindStringSubmatch(bare); fields != nil && (l.role == other || len(fields[0]) > len(l.fields[0])) {
			l.role, l.fields, l.prefix = r, fields, strings.TrimSuffix(bare, fields[0])
		}
	}
	return l
}

// rawFrame returns the place of a frame, and whether it has a module and no source line yet.
func rawFrame(fields []string) (path string, addr x86.Addr, raw bool) {
	offset, err := strconv.ParseUint(fields[7], 16, 64)
	return unescape(fields[6]), x86.Addr(offset), err == nil && fields[4] == ""
}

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
