/* Symbols as assembly programmers leave them. It is never run. */
	.macro function name, binding, size
	.\binding \name
	.type \name, @function
	.set \name, .
	.size \name, \size
	.endm

	.text
	function __libc_release, globl, 16
	function release, weak, 16
	function __GI_release, local, 16
	function release_compat, weak, 16
	.skip 16, 0x90

	/* No symbol covers these bytes. */
	.skip 16, 0xcc

	function whole, globl, 48
	.skip 8, 0x90
loop_label:
	.skip 8, 0x90
	function part, globl, 16
	.skip 32, 0x90

	.globl sizeless
sizeless:
	.cfi_startproc
	.skip 16, 0x90
	.cfi_endproc

	function hidden_helper, local, 16
	.cfi_startproc
	.skip 16, 0x90
	.cfi_endproc

	/* As NASM leaves a function: with a type and its local labels, but no size. */
	.globl kernel
	.type kernel, @function
kernel:
	.skip 8, 0x90
kernel.rows:
	.skip 8, 0x90
"..@7.branch":
	.skip 8, 0x90
columns:
	.skip 8, 0x90
subroutine:
	.skip 8, 0x90
subroutine.again:
	.skip 8, 0x90

	/* Without types, only the unwind data tells a function from a label. */
first_untyped:
	.cfi_startproc
	.skip 8, 0x90
retry:
	.skip 8, 0x90
	.cfi_endproc
second_untyped:
	.cfi_startproc
	.skip 8, 0x90
	.cfi_endproc
third_untyped:
	.skip 8, 0x90

	.section .note.GNU-stack, "", @progbits
