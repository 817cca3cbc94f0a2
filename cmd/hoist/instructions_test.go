package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hoist/internal/testprog"
)

// A rewrittenForm is assembly in which @ stands for some prefixes, before an instruction that the
// emitter re-encodes, replaces or drops. It starts with a heap block in rdi, zero in rax, and any
// rcx and flags, and ends at the label 9.
type rewrittenForm struct {
	code    string
	without []string // the prefixes with which it would mean something else
}

func rewrittenForms() []rewrittenForm {
	const (
		count   = "lea 1(%rax), %rax; "
		far     = ".rept 40; mov 8(%rdi), %r8; .endr; " // which puts a target out of a short branch's reach
		targets = "; 1: " + count + "2: " + count + "3: " + count + "4: mov (%rdi), %r8"
		apart   = "; .p2align 3; 1: " + count + "jmp 9f; .p2align 3; inc %eax; jmp 9f; .p2align 3; dec %eax; jmp 9f; .p2align 3; mov (%rdi), %eax"
		index   = "mov %ecx, %edx; and $3, %edx; "
		// The flags of the sum of a table and its entry depend on where the target is.
		relative = targets + "; test %eax, %eax; .pushsection .rodata; .p2align 2; 5: .long 1b-5b, 2b-5b, 3b-5b, 4b-5b; .popsection"
		absolute = targets + "; .pushsection .rodata; .p2align 3; 5: .quad 1b, 2b, 3b, 4b; .popsection"
	)
	// Intel and AMD disagree on a branch with a lone 66. The heap is beyond 32-bit addresses.
	branch, jumpThrough, heap := []string{"0x66"}, []string{"0x66", "0x64", "0x4f"}, []string{"0x64", "0x67", "0xf2,0x67", "0x48,0x67", "0x4f"}
	forms := []rewrittenForm{
		{"@ call 1f; jmp 9f; 1: " + count + "ret", branch},
		{"@ call count_up", branch},
		{"call 1f; jmp 9f; 1: @ ret", branch},
		{"push %rcx; mov $-3, %edi; @ call abs@PLT; pop %rcx; test %eax, %eax", branch},
		{"push %rcx; call 1f; pop %rcx; test %eax, %eax; jmp 9f; 1: mov $-3, %edi; @ jmp abs@PLT", branch},
		{"lea count_up(%rip), %rdx; mov %rdx, %r10; @ call *%rdx", branch},
		{"@ call *to_count_up(%rip)", jumpThrough},
		{"@ xbegin 1f; xend; 1: xor %eax, %eax", branch},
		{"push %rcx; mov $1, %eax; mov $-1, %edi; xor %edx, %edx; @ syscall; pop %rcx", nil},
		{"push %rcx; mov $24, %eax; @ syscall; pop %rcx", nil},
		{"jmp 1f; .p2align 4; 1: mov %rcx, %r8; @ nop; .p2align 4; 2: lea 1(%r8), %rcx; jrcxz 2b", nil},
		{"jmp 1f; .p2align 4; 1: @ nopl (%rax); .p2align 4; 2: inc %rcx; jz 2b", nil},
		{index + "lea 5f(%rip), %r8; @ movslq (%r8,%rdx,4), %rdx; add %r8, %rdx; jmp *%rdx" + relative, []string{"0x64"}},
		{index + "lea 5f(%rip), %r8; movslq (%r8,%rdx,4), %rdx; add %r8, %rdx; mov %rdx, %r10; @ jmp *%rdx" + relative, branch},
		{index + "@ mov 5f(,%rdx,8), %rdx; jmp *%rdx" + absolute, []string{"0x64"}},
		{index + "@ jmp *5f(,%rdx,8)" + absolute, jumpThrough},
		{"movzbl %cl, %edx; @ jmp *5f(,%rdx,8)" + absolute, jumpThrough},
		// Nothing names these targets, so the jump looks them up.
		{index + "lea 1f(,%rdx,4), %rdx; mov %rdx, %r10; @ jmp *%rdx" + targets, branch},
		{index + "lea 1f(,%rdx,8), %rdx; mov %rdx, scratch; mov $scratch, %edx; @ jmp *(%rdx)" + apart, jumpThrough},
		{index + "lea 1f(,%rdx,8), %rdx; mov %rdx, scratch; mov $scratch, %edx; sub %fs:0, %rdx; test %eax, %eax; @ jmp *%fs:(%rdx)" + apart, append([]string{"0x66", "0x66,0x48"}, heap...)},
		{index + "lea 4f(%rip), %r8; shl $2, %edx; sub %rdx, %r8; mov %r8, %rdx; mov %r8, %r10; @ jmp *%rdx" + targets, branch},
		{"@ mov (%rdi), %eax; cmp $1, %ecx", heap},
		{"@ mov 8(%rdi), %rax; cmp $1, %ecx", heap},
		{"@ movzwl 2(%rdi), %eax; cmp $1, %ecx", heap},
	}
	for _, op := range []string{"jmp", "je", "jb", "jle", "jrcxz", "loop", "loope", "loopne"} {
		forms = append(forms,
			rewrittenForm{"@ " + op + " 9f; " + count, branch},
			rewrittenForm{"@ " + op + " 1f; jmp 9f; 1: " + count + far, branch},
			rewrittenForm{"@ " + op + " 1f; .rept 28; mov 8(%rdi), %r8; .endr; " + count + "1: ", branch},
			// A loop over the block, which ends by the branch or else at the block's end.
			rewrittenForm{"1: movzbl (%rdi,%rax), %r8d; " + count + "cmp $64, %rax; jae 9f; test $4, %al; @ " + op + " 1b", branch})
	}
	return forms
}

// prefixedProgram returns the source of testdata/instructions/driver.c's forms, each with every prefix.
func prefixedProgram() string {
	var text, table strings.Builder
	text.WriteString(`.data; scratch: .quad 0; to_count_up: .quad count_up
		.section .note.GNU-stack, ""; .text; .type count_up, @function; count_up: lea 7(%rax), %rax; ret; .p2align 4` + "\n")
	for i, form := range rewrittenForms() {
		for j, prefixes := range strings.Fields("0x26 0x2e 0x36 0x3e 0x64 0x65 0x66 0x67 0xf2 0xf3 0x40 0x48 0x4f 0x66,0x48 0x48,0x67 0xf2,0x67 0x3e,0xf2") {
			if slices.Contains(form.without, prefixes) {
				continue
			}
			name, code := fmt.Sprintf("form%d_%d", i, j), strings.Replace(form.code, "@ ", ".byte "+prefixes+"; ", 1)
			var begin, end string
			if strings.Contains(code, "scratch") { // only an unwind entry shows that such a jump stays in its function
				begin, end = ".cfi_startproc", ".cfi_endproc"
			}
			fmt.Fprintf(&text, `.type %[1]s, @function; %[1]s: %[3]s; push %%rbx; mov %%rsi, %%rbx; sub $16, %%rsp
				xor %%eax, %%eax; mov 8(%%rbx), %%rcx; push 16(%%rbx); popf
				%[2]s
				9: pushf; pop 16(%%rbx); mov %%rax, (%%rbx); mov %%rcx, 8(%%rbx); add $16, %%rsp; pop %%rbx; ret
				%[4]s; .size %[1]s, .-%[1]s; .p2align 4`+"\n", name, code, begin, end)
			fmt.Fprintf(&table, ".quad 1f, %s; .pushsection .rodata; 1: .asciz %q; .popsection\n", name, name+" "+code)
		}
	}
	return text.String() + ".data; .globl forms; forms:\n" + table.String() + ".quad 0\n"
}

func TestRewrittenInstructionsKeepTheirPrefixes(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	program := testprog.BuildText(t, "gcc", "forms.s", prefixedProgram(), "testdata/instructions/driver.c", "-O1", "-no-pie")
	native := testprog.Run(t, program)
	require.Zero(t, native.Status, native.Stderr)
	for _, level := range levels {
		checked := testprog.RunChecked(t, "--verify", level, program)
		require.Zero(t, checked.Status, checked.Stderr)
		require.Empty(t, checked.Stderr, "every form is translated")
		lines := strings.Split(checked.Stdout, "\n")
		for i, want := range strings.Split(native.Stdout, "\n") {
			assert.Equal(t, want, lines[i], level)
		}
	}
}

func TestRareInstructionsAndCrampedEntriesAreChecked(t *testing.T) {
	testprog.SkipIfShort(t)
	for _, source := range []string{"rare.c", "cramped.c"} {
		for _, level := range levels {
			t.Run(source+level, func(t *testing.T) {
				t.Parallel()
				checkCases(t, testprog.Build(t, "gcc", "testdata/instructions/"+source, "-O1"), "--verify", level)
			})
		}
	}
}

func TestAFunctionThatStaysUncheckedGetsANotice(t *testing.T) {
	testprog.SkipIfShort(t)
	t.Parallel()
	for instruction, reason := range map[string]string{
		"lretq":                "holds an instruction that cannot be decoded",
		"call 1f; 1: pop %rax": "reads its own address from the stack",
	} {
		source := fmt.Sprintf(`void odd(void) { __asm__("%s"); } int main(int argc, char **argv) { if (argc > 1) odd(); }`, instruction)
		outcome := testprog.RunChecked(t, testprog.BuildText(t, "gcc", "odd.c", source))
		assert.Regexp(t, `^hoist: .*/odd: not checked: the function "odd" at 0x\w+ \(`+reason+`\)\n$`, outcome.Stderr)
		assert.Zero(t, outcome.Status)
	}
}
