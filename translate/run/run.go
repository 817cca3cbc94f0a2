// Package run starts programs from the cache. It takes a command line, translates the program if
// need be, and replaces the calling process with it. The program's runtime then asks for its
// libraries, and for the programs that it executes, through Fill.
package run

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"hoist/abi"
	"hoist/internal/launch"
	"hoist/internal/sys"
	"hoist/memcheck"
	"hoist/translate"
	"hoist/translate/cache"
	"hoist/translate/search"
)

// Config says how a program is translated and run.
type Config struct {
	Options translate.Options
	// Profile spells Options. Translations are cached under it, and it is what Fill's caller gets.
	Profile string
	// Runtime holds the run-time options.
	Runtime string
}

// A StartError says why a command cannot be executed at all.
type StartError struct {
	Name string
	Err  syscall.Errno
}

func (e *StartError) Error() string {
	if e.Err == syscall.ENOENT && !strings.Contains(e.Name, "/") {
		return e.Name + ": command not found"
	}
	return e.Name + ": " + e.Err.Error()
}

// ExitStatus returns the status that a shell gives for the error.
func (e *StartError) ExitStatus() int {
	if e.Err == syscall.ENOENT || e.Err == syscall.ENOTDIR {
		return 127
	}
	return 126
}

// Exec replaces the process with the translation of a command. It returns only an error.
func Exec(argv []string, config Config) error {
	path, err := LookPath(argv[0])
	if err != nil {
		return err
	}
	target := new(launch.Target)
	if errno := target.Resolve(path + "\x00"); target.Unreadable {
		return fmt.Errorf("%s: cannot be read, and so not translated: %w", strings.TrimSuffix(target.Path, "\x00"), errno)
	} else if errno != 0 {
		return &StartError{strings.TrimSuffix(target.Path, "\x00"), errno}
	}
	name := strings.TrimSuffix(target.Path, "\x00")
	file := os.NewFile(uintptr(target.File), name)
	defer file.Close()
	if isBareScript(file) {
		return Exec(slices.Concat([]string{"/bin/sh", path}, argv[1:]), config)
	}
	if leading := target.Leading(); len(leading) > 0 {
		argv = slices.Concat(leading, argv[1:])
		argv[len(leading)-1] = path
	}
	if target.Privileged {
		return fmt.Errorf("%s: a translation would lose its set-uid, set-gid or capability privileges", name)
	}

	settings, err := config.settings(path, name)
	if err != nil {
		return err
	}
	entry := cache.Entry(settings[launch.Cache], launch.AsProgram, &target.Stat)
	if err := Fill(entry, file, launch.AsProgram, config.Options, os.Getenv(search.PathVariable)); err != nil {
		return err
	}
	if config.Options.Checks.Definedness != memcheck.IgnoreUndefined {
		if err := makeRoomForShadow(); err != nil {
			return err
		}
	}
	env := os.Environ()
	for _, setting := range settings {
		env = append(env, launch.Prefix+setting)
	}
	runtime.LockOSThread()
	if !restoreSignals(runtime.Version()) {
		fmt.Fprintf(os.Stderr, "hoist: built by %s, so the program may not inherit ignored and blocked signals; build hoist with one of %s\n",
			runtime.Version(), strings.Join(testedGo, ", "))
	}
	return fmt.Errorf("cannot execute %s: %w", entry, syscall.Exec(entry, argv, env))
}

// isBareScript reports whether a file is text with no `#!` line, which a shell runs with sh.
func isBareScript(file *os.File) bool {
	head := make([]byte, 80)
	n, _ := file.ReadAt(head, 0)
	line, _, _ := bytes.Cut(head[:n], []byte("\n"))
	return !bytes.Contains(line, []byte{0}) && !bytes.HasPrefix(line, []byte(elf.ELFMAG))
}

func (c Config) settings(invoked, program string) (s [launch.Count]string, err error) {
	store, err := cache.Open()
	if err != nil {
		return s, err
	}
	if s[launch.Tool], err = os.Executable(); err != nil {
		return s, err
	}
	if s[launch.Cache], err = store.Folder(s[launch.Tool], c.Profile); err != nil {
		return s, err
	}
	if program, err = filepath.EvalSymlinks(program); err != nil {
		return s, err
	}
	folder, err := syscall.Getwd()
	if !filepath.IsAbs(program) {
		if err != nil {
			return s, err
		}
		program = filepath.Join(folder, program)
	}
	s[launch.Profile], s[launch.Options] = c.Profile, c.Runtime
	s[launch.Root] = strconv.Itoa(os.Getpid())
	s[launch.FailureLog] = filepath.Join(s[launch.Cache], fmt.Sprintf("failed-%d-%d", os.Getpid(), time.Now().UnixNano()))
	s[launch.Program], s[launch.Invoked] = program, invoked
	return s, nil
}

// LookPath finds a command as a shell would. Unlike exec.LookPath, it accepts the working
// directory in PATH, and tells a file that cannot be executed from one that is missing.
func LookPath(name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	folders, isSet := os.LookupEnv("PATH")
	if !isSet {
		folders = "/usr/local/bin:/usr/bin:/bin"
	}
	failure := syscall.ENOENT
	for folder := range strings.SplitSeq(folders, ":") {
		path := "./" + name
		if folder != "" {
			path = strings.TrimSuffix(folder, "/") + "/" + name
		}
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			const executable = 1
			if syscall.Access(path, executable) == nil {
				return path, nil
			}
			failure = syscall.EACCES
		}
	}
	return "", &StartError{name, failure}
}

// makeRoomForShadow raises the limit on address space, which the kernel applies already as it loads the program.
func makeRoomForShadow() error {
	limit := abi.WithShare(sys.LimitOf(syscall.RLIMIT_AS), abi.ReservedSize)
	if err := syscall.Setrlimit(syscall.RLIMIT_AS, &limit); err != nil {
		return fmt.Errorf("tracking uninitialised values needs more address space than the hard limit of `ulimit -v` allows; lift it, or give --undef-value-errors=no: %w", err)
	}
	return nil
}
