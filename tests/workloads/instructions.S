/* Never run. Instructions that disassemblers get wrong, between ordinary ones. */
	.intel_syntax noprefix
	.globl main
	.type main, @function
main:
	endbr64
	push rbp
	mov rax, [rbp + rbx * 4 - 0x48]
	vfmadd231pd ymm1, ymm2, [rdi + 0x40]
	vpxorq ymm17, ymm17, [rdi + rdx * 2 - 0x40]
	vpternlogd zmm1, zmm2, zmm19, 0x96
	vpmovm2d zmm3, k5
	vscatterdps [r9 + zmm2 * 4]{k5}, zmm3
	kmovd eax, k1
	rdpkru
	call other
	shlx rax, rbx, rcx
	pop rbp
	ret
	.size main, . - main

	.type other, @function
other:
	ret
	.size other, . - other

	.section .note.GNU-stack, "", @progbits
