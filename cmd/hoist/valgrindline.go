package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"hoist/internal/options"
	"hoist/internal/sys"
	"hoist/report/valgrind"
	"hoist/translate/run"
)

// A valgrindLine is what the options of `hoist valgrind` ask for.
type valgrindLine struct {
	flags, command []string
	help, version  bool

	profile *profile
	runtime runOptions
	options options.Options // as the runtime will have them

	verbosity         int
	log, xml          sinkFlag
	comment, pathCuts string
	stackSize         uint64
}

// A sinkFlag is the last flag that says where a log goes.
type sinkFlag struct{ name, value string }

func newValgrindLine() *valgrindLine {
	line := &valgrindLine{profile: newProfile()}
	line.profile.undefined = true
	line.options.ResetForValgrind(version())
	line.runtime.given = [][2]string{{options.ValgrindMark, version()}}
	return line
}

func (line *valgrindLine) setOption(name, value string) error {
	if problem := line.options.Set(optionName(name), value); problem != "" {
		return errors.New(problem)
	}
	line.runtime.given = append(line.runtime.given, [2]string{name, value})
	return nil
}

func (line *valgrindLine) setSink(name, value string) error {
	if strings.HasPrefix(name, "xml") {
		line.xml = sinkFlag{name, value}
	} else {
		line.log = sinkFlag{name, value}
	}
	return nil
}

// setExitCode takes any integer, as Valgrind does. One that is not positive keeps the program's status.
func (line *valgrindLine) setExitCode(name, value string) error {
	code, err := strconv.Atoi(value)
	if err != nil {
		return errors.New("takes a number")
	}
	return line.setOption(name, strconv.Itoa(max(code, 0)%256))
}

func (line *valgrindLine) setStackSize(_, value string) (err error) {
	if line.stackSize, err = strconv.ParseUint(value, 0, 63); err != nil {
		return errors.New("takes a number of bytes")
	}
	return nil
}

// prepare settles what depends on several options, and opens the logs.
func (line *valgrindLine) prepare() (config run.Config, err error) {
	o := &line.options
	switch {
	case o.Valgrind.XML && line.xml.name == "":
		return config, errors.New("--xml=yes needs --xml-fd, --xml-file or --xml-socket")
	case !o.KeepGoing && o.ExitCode == 0:
		return config, errors.New("--exit-on-first-error=yes needs an --error-exitcode that is not 0")
	}
	if line.verbosity < 0 {
		line.setOption("quiet", "yes")
	} else if line.verbosity > 0 {
		line.setOption("show-error-list", "yes")
	}
	line.setOption("path-cuts", line.pathCuts)
	if _, err := line.openSink(line.log); err != nil {
		return config, err
	}
	if o.Valgrind.XML {
		variables, err := line.openSink(line.xml)
		if err != nil {
			return config, err
		}
		line.setOption("leak-check", "full")
		line.setOption("invocation", line.invocation(variables))
	}
	line.profile.debug = run.UnderDebugger()
	if config.Options, err = line.profile.options(); err != nil {
		return config, err
	}
	config.Profile = line.profile.String()
	if config.Runtime, err = line.runtime.spell(o); err != nil {
		return config, err
	}
	return config, line.setStackLimit()
}

func (line *valgrindLine) setStackLimit() error {
	var limit syscall.Rlimit
	if line.stackSize == 0 || syscall.Getrlimit(syscall.RLIMIT_STACK, &limit) != nil {
		return nil
	}
	limit.Cur = line.stackSize
	if err := syscall.Setrlimit(syscall.RLIMIT_STACK, &limit); err != nil {
		return fmt.Errorf("--main-stacksize is above the hard limit of %d bytes", limit.Max)
	}
	return nil
}

// openSink gives the runtime a log's file or descriptor. It returns the variables in the name of the file.
func (line *valgrindLine) openSink(flag sinkFlag) (variables []string, err error) {
	log, way, _ := strings.Cut(flag.name, "-")
	value := flag.value
	switch way {
	case "":
		return nil, nil
	case "file":
		value, variables, err = expandVariables(value)
	case "socket":
		way = "fd"
		value, err = connect(value)
	}
	if err == nil {
		err = line.setOption(log+"-"+way, value)
	}
	sink := line.options.Valgrind.Log
	if log == "xml" {
		sink = line.options.Valgrind.XMLLog
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("--%s %w", flag.name, err)
	case way == "file":
		return variables, emptyLog(&line.options, sink.File, nil)
	case !sys.FD(sink.FD).IsOpen():
		return nil, fmt.Errorf("--%s: descriptor %s is not open", flag.name, value)
	}
	return nil, nil
}

// expandVariables replaces %q{VAR} and %n in the name of a file, and leaves %p and %% to each process.
func expandVariables(pattern string) (name string, variables []string, err error) {
	for {
		before, after, found := strings.Cut(pattern, "%")
		if name += before; !found {
			return name, variables, nil
		}
		switch variable, rest, closed := strings.Cut(strings.TrimPrefix(after, "q{"), "}"); {
		case strings.HasPrefix(after, "q{") && closed:
			value, isSet := os.LookupEnv(variable)
			if !isSet {
				return "", nil, fmt.Errorf("names the variable %s, which is not set", variable)
			}
			name, pattern, variables = name+strings.ReplaceAll(value, "%", "%%"), rest, append(variables, variable)
		case strings.HasPrefix(after, "n"): // a process has one log of each sort
			name, pattern = name+"1", after[1:]
		case strings.HasPrefix(after, "p") || strings.HasPrefix(after, "%"):
			name, pattern = name+"%"+after[:1], after[1:]
		default:
			return "", nil, errors.New("can expand only %p, %q{VAR}, %n and %%")
		}
	}
}

// connect returns the number of a descriptor that every process of the run inherits.
func connect(address string) (fd string, err error) {
	const defaultPort, outOfTheWay = ":1500", 100
	if !strings.Contains(address, ":") {
		address += defaultPort
	}
	peer, err := netip.ParseAddrPort(address)
	if err != nil || !peer.Addr().Is4() {
		return "", errors.New("takes an IPv4 address and a port")
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return "", fmt.Errorf("cannot connect: %w", err)
	}
	defer unix.Close(socket)
	if err := unix.Connect(socket, &unix.SockaddrInet4{Addr: peer.Addr().As4(), Port: int(peer.Port())}); err != nil {
		return "", fmt.Errorf("cannot connect to %s: %w", peer, err)
	}
	inherited, err := unix.FcntlInt(uintptr(socket), unix.F_DUPFD, outOfTheWay)
	return strconv.Itoa(inherited), err
}

// invocation returns the elements for valgrind.Opening. It leaves out the flags for which the run-time options have no room.
func (line *valgrindLine) invocation(variables []string) string {
	const room = sys.MaxPath / 3
	text := sys.NewText(make([]byte, 2*sys.MaxPath))
	element := func(before, content, after string) {
		text.Add(before)
		valgrind.Escape(&text, content)
		text.Add(after)
	}
	for _, variable := range variables {
		element("<logfilequalifier> <var>", variable, "</var> ")
		element("<value>", os.Getenv(variable), "</value> </logfilequalifier>\n")
	}
	if line.comment != "" {
		text.Add("<usercomment>", line.comment, "</usercomment>\n")
	}
	self, _ := os.Executable()
	element("\n<args>\n  <vargv>\n    <exe>", cmp.Or(self, os.Args[0]), "</exe>\n")
	for _, flag := range line.flags {
		if len(text.String())+len(flag) < room {
			element("    <arg>", flag, "</arg>\n")
		}
	}
	return text.String() + "  </vargv>\n"
}
