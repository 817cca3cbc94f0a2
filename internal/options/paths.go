package options

import (
	"hoist/internal/sys"
)

// A Log says where reports go.
type Log struct {
	Style LogStyle
	name  string
}

// LogStyle is a way to name a Log.
type LogStyle uint8

// The styles.
const (
	Stderr  LogStyle = iota
	Stdout           // AddressSanitizer's log_path=stdout
	Pattern          // Valgrind's: %p stands for the process id, and %% for %
	Prefix           // AddressSanitizer's: a dot and the process id follow the name
)

func logPath(value string) Log {
	switch value {
	case "stderr":
		return Log{Stderr, value}
	case "stdout":
		return Log{Stdout, value}
	}
	return Log{Prefix, value}
}

func (l Log) check() (problem string) {
	for i := 0; i < len(l.name) && l.Style == Pattern; i++ {
		if l.name[i] != '%' {
			continue
		}
		if i++; i == len(l.name) || l.name[i] != 'p' && l.name[i] != '%' {
			return "can expand only %p and %%"
		}
	}
	return demand(l.name != "", "takes a file's name")
}

// IsPerProcess reports whether a pattern has the process id in it.
func (l Log) IsPerProcess() (found bool) {
	for rest := l.name; l.Style == Pattern && rest != "" && !found; {
		if _, rest, _ = sys.Cut(rest, '%'); rest != "" {
			found, rest = rest[0] == 'p', rest[1:]
		}
	}
	return found
}

// AppendLog appends the path of a process's log, whose style is Pattern or Prefix.
func (o *Options) AppendLog(t *sys.Text, log Log, pid uintptr) {
	if log.Style == Prefix {
		o.AppendPath(t, log.name)
		t.Byte('.')
		t.Decimal(pid)
		return
	}
	o.appendDirectory(t, log.name)
	for rest := log.name; rest != ""; rest = rest[1:] {
		if rest[0] != '%' {
			t.Byte(rest[0])
		} else if rest = rest[1:]; rest[0] == 'p' {
			t.Decimal(pid)
		} else {
			t.Byte('%')
		}
	}
}

// AppendPath appends a path that an option gave, so that it holds wherever the program has moved.
func (o *Options) AppendPath(t *sys.Text, path string) {
	o.appendDirectory(t, path)
	t.Add(path)
}

func (o *Options) appendDirectory(t *sys.Text, path string) {
	if o.Directory != "" && path[0] != '/' {
		t.Add(o.Directory, "/")
	}
}
