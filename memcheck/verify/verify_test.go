package verify_test

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/fixture"
	"hoist/internal/testprog"
	"hoist/memcheck"
	"hoist/memcheck/verify"
	"hoist/x86"
	"hoist/x86/cfg"
)

func planner(prog *cfg.Program, level memcheck.Level) *memcheck.Worker {
	return memcheck.NewPlanner(prog, memcheck.Options{Level: level}).NewWorker()
}

func TestAcceptsEveryFunctionOfDebiansBinaries(t *testing.T) {
	subjects := []struct {
		path   string
		policy memcheck.Policy
	}{
		{testprog.Library(t, "libgcc_s.so.1"), memcheck.Strict},
		{testprog.Library(t, "libc.so.6"), memcheck.Lenient},
		{testprog.Library(t, "libstdc++.so.6"), memcheck.Lenient},
		{testprog.Library(t, "libstdc++.so.6"), memcheck.Strict},
		{"/usr/bin/python3", memcheck.Lenient},
	}
	if testing.Short() {
		subjects = subjects[:1]
	}
	for _, s := range subjects {
		prog := fixture.Load(t, s.path)
		require.Greater(t, len(prog.Funcs), 100)
		verifier := verify.New(prog)
		for _, level := range []memcheck.Level{memcheck.None, memcheck.Local, memcheck.Full} {
			t.Run(fmt.Sprint(s.path, "/", s.policy, "/", level), func(t *testing.T) {
				t.Parallel()
				worker := memcheck.NewPlanner(prog, memcheck.Options{Level: level, Policy: s.policy}).NewWorker()
				for _, f := range prog.Funcs {
					assert.NoError(t, verifier.Verify(worker.Plan(f)), f.String())
				}
			})
		}
	}
}

func TestRejectsThePlanOfATwin(t *testing.T) {
	source, err := os.ReadFile("testdata/twins.s")
	require.NoError(t, err)
	build := func(choice string) *cfg.Program {
		text := regexp.MustCompile(`\{(.*)\|(.*)\}`).ReplaceAllString(string(source), choice)
		return fixture.Load(t, testprog.BuildText(t, "gcc", "twins.s", text, "-shared", "-Wa,--noexecstack"))
	}
	first, second := build("${1}"), build("${2}")
	twins := regexp.MustCompile(`(?m)^twin (\w+), "(.*)"`).FindAllStringSubmatch(string(source), -1)
	require.NotEmpty(t, twins)
	for _, twin := range twins {
		t.Run(twin[1], func(t *testing.T) {
			f := fixture.Find(t, first, twin[1])
			require.Equal(t, f.Name, second.Funcs[f.ID].Name)
			plan := planner(first, memcheck.Full).Plan(f)
			assert.NoError(t, verify.New(first).Verify(plan), plan.Listing(first))
			dropOtherClaims(plan, twin[2])
			assert.ErrorContains(t, verify.New(second).Verify(plan), twin[2], plan.Listing(first))
			assert.NoError(t, verify.New(second).Verify(planner(second, memcheck.Full).Plan(second.Funcs[f.ID])))
		})
	}
}

// dropOtherClaims takes out of a plan what is optional, unless that is the cause to be found.
func dropOtherClaims(plan *memcheck.Plan, cause string) {
	for i := 0; cause != "called dead" && i < len(plan.Points); i++ {
		plan.Points[i].DeadRegs, plan.Points[i].LiveFlags = 0, x86.StatusFlags
	}
	for _, g := range plan.Guards {
		if g.Span != nil && cause != "ends of" {
			g.Span.Certain, g.Span.Short = false, nil
		}
		if g.ByValue {
			plan.Points[g.Inst].LiveFlags = 0
		}
	}
}

func TestErrorNamesTheFunctionTheAccessAndTheCause(t *testing.T) {
	prog := fixture.Load(t, testprog.BuildText(t, "gcc", "get.c", "int get(int *p) { return *p; }", "-O2", "-shared", "-fcf-protection=none"))
	f := fixture.Find(t, prog, "get")
	plan := planner(prog, memcheck.Full).Plan(f)
	plan.Guards = nil

	var flaw *verify.Error
	require.ErrorAs(t, verify.New(prog).Verify(plan), &flaw)
	assert.Same(t, f, flaw.Func)
	assert.EqualError(t, flaw, fmt.Sprintf(
		"the plan is not proved: at %v (mov eax, dword ptr [rdi]), on some path, no claim that still holds covers the read of 4 bytes", f.Entry))
}

func TestTakesADistanceWithinTheFrameForAnIndex(t *testing.T) {
	for start, accepted := range map[string]bool{"rsp-32": true, "rdi": false} {
		prog := fixture.Assemble(t, fmt.Sprintf(`
function walk
	lea rax, [rsp-64]
	lea rdx, [%s]
	test esi, esi
	cmove rdx, rax
	sub rdx, rax
1:	mov byte ptr [rdx+rax], 0
	inc rdx
	dec esi
	jne 1b
	ret`, start))
		plan := planner(prog, memcheck.None).Plan(prog.Funcs[0])
		plan.Guards, plan.Accesses[0].Address.Fate = nil, memcheck.Discharged
		assert.Equal(t, accepted, verify.New(prog).Verify(plan) == nil, start)
	}
}
