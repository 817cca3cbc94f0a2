# Rules that compilers seldom emit, and functions that cannot be rewritten.
	.macro function name
	.globl \name
\name:	.cfi_startproc
	nop
	.endm
	.macro end
	.fill 8, 1, 0x90
	.cfi_endproc
	.endm
	.macro table bytes:vararg
	.cfi_lsda 0x1b, 1f
	.pushsection .gcc_except_table, "a"
1:	.byte \bytes
	.popsection
	.endm

function rare
	.cfi_undefined %rbx
	.cfi_same_value %rbp
	.cfi_register %r12, %r13
	.cfi_val_offset %r14, -16
	.cfi_val_offset %r15, 16
	.cfi_offset %rsi, 24
	.cfi_offset %xmm6, -32
	.fill 100, 1, 0x90
	.cfi_remember_state
	.cfi_def_cfa %rbp, -16
	.cfi_restore %rbx
	.cfi_escape 0x16, 4, 3, 0x76, 8, 0x06	# rsi is [rbp+8]
	.fill 300, 1, 0x90
	.cfi_escape 0x0f, 3, 0x76, 0x78, 0x06	# the CFA is [rbp-8]
	.fill 70000, 1, 0x90
	.cfi_restore_state
	.cfi_escape 0x2e, 16
end

function uses_rsp
	.cfi_register %rbx, %rsp
	.cfi_escape 0x0f, 5, 0x77, 0x38, 0x06, 0x23, 8	# the CFA is [rsp+56]+8
end

function uses_rip
	.cfi_escape 0x0f, 2, 0x80, 0
end

function branches_on_rsp
	.cfi_escape 0x0f, 5, 0x2f, 0, 0, 0x77, 0
end

function other_return_column
	.cfi_return_column %rax
end

function sites_out_of_order
	table 0xff, 0xff, 1, 8, 4, 1, 0, 0, 2, 1, 0, 0
end

function site_too_long
	table 0xff, 0xff, 1, 4, 0, 100, 0, 0
end

function foreign_table
	table 'G', 'H', 'C', 0, 0, 0
end

function type_missing
	table 0xff, 0x1b, 8, 1, 4, 0, 1, 2, 1, 50, 0
end
