package process

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"hoist/abi"
	"hoist/internal/launch"
	"hoist/internal/sys"
	"hoist/rt/mem"
	"hoist/rt/self"
)

func TestOwnEntriesOfProc(t *testing.T) {
	for path, want := range map[string]string{
		"self/exe": "exe", "thread-self/auxv": "auxv", fmt.Sprint(os.Getpid(), "/task/5/exe"): "exe",
		fmt.Sprint(os.Getpid()+1, "/exe"): "", "selfish/exe": "",
	} {
		assert.Equal(t, want, ownProcEntry(path), path)
	}
}

func TestSettingsLeaveTheEnvironment(t *testing.T) {
	t.Cleanup(func() { self.Process.Settings = [launch.Count]string{} })
	words := []sys.Addr{sys.StringAddr(mem.Keep("A=1"))}
	for i := range launch.Count {
		words = append(words, sys.StringAddr(mem.Keep(fmt.Sprint(launch.Prefix, i))))
	}
	words = append(words, 0, atEntry, 77, atNull, 0)
	envp := mem.Reserve(8 * uintptr(len(words)))
	copy(sys.Slice[sys.Addr](envp, uintptr(len(words))), words)

	aux := takeSettings(envp, true)
	assert.Len(t, sys.Vector(envp), 1)
	assert.Equal(t, []sys.Addr{atEntry, 77, atNull}, sys.Slice[sys.Addr](envp+16, 3), "the vector follows at once")
	assert.Equal(t, envp+16, aux)
	assert.Equal(t, fmt.Sprint(launch.Root), self.Process.Settings[launch.Root])
}

func TestTheHeapsAddressesAreTaken(t *testing.T) {
	r := self.Regs{DI: uintptr(abi.HeapBase), SI: sys.PageSize, R10: syscall.MAP_PRIVATE | syscall.MAP_ANONYMOUS}
	at, made := mapElsewhere(&r)
	assert.True(t, made && !at.Failed() && (sys.Addr(at) < abi.HeapBase || sys.Addr(at) >= mem.RuntimeEnd))
	r.R10 |= sys.MapFixedNoReplace
	at, _ = mapElsewhere(&r)
	assert.True(t, at.Is(syscall.EEXIST))
}

func TestWhatLddRunsIsNotTranslated(t *testing.T) {
	list := func(words ...string) (addrs []sys.Addr) {
		for _, word := range words {
			addrs = append(addrs, sys.StringAddr(mem.Keep(word)))
		}
		return addrs
	}
	assert.True(t, onlyInspects("/bin/ls", list("ls"), list("LD_TRACE_LOADED_OBJECTS=1")))
	assert.True(t, onlyInspects("/lib64/ld-linux-x86-64.so.2", list("ld", "--verify"), nil))
	assert.False(t, onlyInspects("/bin/ls", list("ls", "--version"), list("LD_TRACE_LOADED_OBJECTS=")))
}
