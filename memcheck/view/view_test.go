package view_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/fixture"
	"hoist/internal/testprog"
	"hoist/memcheck"
	"hoist/memcheck/view"
	"hoist/x86/cfg"
)

func subjectOf(t *testing.T, path string) *view.Subject {
	t.Helper()
	prog := fixture.Load(t, path)
	return &view.Subject{
		Program: prog, Funcs: prog.Funcs, Planner: memcheck.NewPlanner(prog, memcheck.Options{Level: memcheck.Full}),
		Title: path, Name: func(symbol string) string { return symbol },
	}
}

func render(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, write(&out))
	return out.String()
}

func smallSubject(t *testing.T) *view.Subject {
	s := subjectOf(t, testprog.BuildText(t, "gcc", "get.c", "int get(int *p) { return *p; }", "-O2", "-shared"))
	f := fixture.Find(t, s.Program, "get")
	s.Funcs = []*cfg.Func{f}
	return s
}

func TestJSONHoldsEveryPlanInOrder(t *testing.T) {
	testprog.SkipIfShort(t)
	s := subjectOf(t, testprog.Library(t, "libc.so.6"))
	var document struct {
		Functions []struct {
			Address  string
			Accesses []struct{ Address struct{ Guard *int } }
			Guards   []struct{ At string }
		}
		Totals struct{ Functions, Accesses int }
	}
	require.NoError(t, json.Unmarshal([]byte(render(t, s.WriteJSON)), &document))
	require.Len(t, document.Functions, len(s.Funcs))
	worker, accesses := s.Planner.NewWorker(), 0
	for i, f := range s.Funcs {
		plan, got := worker.Plan(f), document.Functions[i]
		if s.Planner.Hooks().WhyUnchecked(f) != "" {
			plan = &memcheck.Plan{}
		}
		require.Equal(t, f.Entry.String(), got.Address)
		require.Len(t, got.Guards, len(plan.Guards))
		require.Len(t, got.Accesses, len(plan.Accesses))
		for j, a := range plan.Accesses {
			if g := a.Address.Guard; g != memcheck.NoGuard {
				require.Equal(t, f.Insts[plan.Guards[g].Inst].Addr.String(), got.Guards[*got.Accesses[j].Address.Guard].At)
			}
		}
		accesses += len(plan.Accesses)
	}
	assert.Equal(t, len(s.Funcs), document.Totals.Functions)
	assert.Equal(t, accesses, document.Totals.Accesses)
}

func TestJSONOfNoFunctions(t *testing.T) {
	s := smallSubject(t)
	s.Funcs = nil
	assert.True(t, json.Valid([]byte(render(t, s.WriteJSON))))
}

func TestEveryViewShowsEveryKindOfCheck(t *testing.T) {
	s := smallSubject(t)
	for _, write := range []func(io.Writer) error{s.WriteText, s.WriteJSON, s.WriteHTML} {
		s.Check = nil
		assert.NotRegexp(t, `alignment.{1,10}in place|invalidation`, render(t, write))
		s.Check = func(plan *memcheck.Plan) error {
			inPlace := memcheck.Verdict{Fate: memcheck.InPlace, Guard: memcheck.NoGuard}
			plan.Accesses[0].Alignment, plan.Accesses[0].Invalidation = inPlace, inPlace
			return nil
		}
		assert.Regexp(t, `alignment.{1,12}in place.*invalidation.{1,12}in place`, render(t, write))
	}
}

func TestNamesCannotAddMarkupToThePage(t *testing.T) {
	const hostile = `</title></script><!--<img src=x onerror="alert(1)">`
	s := smallSubject(t)
	tags := regexp.MustCompile(`<[^ >]*`)
	plain := tags.FindAllString(render(t, s.WriteHTML), -1)
	s.Title, s.Name = hostile, func(string) string { return hostile }
	page := render(t, s.WriteHTML)
	assert.Equal(t, plain, tags.FindAllString(page, -1))

	_, row, _ := strings.Cut(page, `class="function">`)
	var function struct{ Name string }
	require.NoError(t, json.NewDecoder(strings.NewReader(row)).Decode(&function))
	assert.Equal(t, hostile, function.Name)
	assert.NotContains(t, page, "innerHTML")
}

type fullDisk struct{ writesLeft int }

func (d *fullDisk) Write(b []byte) (int, error) {
	if d.writesLeft--; d.writesLeft < 0 {
		return 0, io.ErrShortWrite
	}
	return len(b), nil
}

func TestAnErrorEndsTheOutput(t *testing.T) {
	s := subjectOf(t, testprog.Library(t, "libc.so.6"))
	assert.ErrorIs(t, s.WriteText(&fullDisk{2}), io.ErrShortWrite)

	f := fixture.Find(t, s.Program, "qsort")
	s.Check = func(plan *memcheck.Plan) error {
		if plan.Func >= f.ID {
			return errors.New("wrong")
		}
		return nil
	}
	assert.EqualError(t, s.WriteText(io.Discard), s.Title+": qsort: wrong")
}
