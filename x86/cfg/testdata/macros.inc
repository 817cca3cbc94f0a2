	.intel_syntax noprefix

	.macro begin name
	.text
	.p2align 4
	.type \name, @function
\name:	.cfi_startproc
	.endm

	.macro end
	.cfi_endproc
	.endm

	.section .note.GNU-stack, "", @progbits
