//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define WIDE_MOVE 64 // the size of the longest copy

#define OUT        R8 // where the page starts
#define WRITE      DI
#define READ       SI
#define LAST_WRITE R9 // the last positions with room for a wide move
#define LAST_READ  R10
#define TAGS       R11
#define SIZE       CX
#define FROM       DX
#define NEXT       BX

// func unpackShortElements(out, packed []byte, read, written int) (nextRead, nextWritten int)
TEXT ·unpackShortElements(SB), NOSPLIT, $0-80
	MOVQ out_base+0(FP), OUT
	MOVQ out_len+8(FP), LAST_WRITE
	LEAQ -WIDE_MOVE(OUT)(LAST_WRITE*1), LAST_WRITE
	MOVQ written+56(FP), WRITE
	ADDQ OUT, WRITE
	MOVQ packed_base+24(FP), READ
	MOVQ packed_len+32(FP), LAST_READ
	LEAQ (-WIDE_MOVE-2)(READ)(LAST_READ*1), LAST_READ
	ADDQ read+48(FP), READ
	LEAQ ·snappyTags(SB), TAGS

element:
	CMPQ READ, LAST_READ
	JGT  done
	CMPQ WRITE, LAST_WRITE
	JGT  done
	MOVBLZX (READ), AX
	MOVWLZX snappyTag_size(TAGS)(AX*8), SIZE
	MOVWLZX snappyTag_offsetMask(TAGS)(AX*8), R12
	MOVWLZX 1(READ), R13
	ANDL    R13, R12
	MOVWLZX snappyTag_offsetHigh(TAGS)(AX*8), R13
	ORL     R13, R12 // the offset, which is zero for a literal
	MOVWLZX snappyTag_leastOffset(TAGS)(AX*8), R13
	CMPL    R12, R13
	JLT     done
	MOVQ    WRITE, FROM
	SUBQ    R12, FROM
	CMPQ    FROM, OUT
	JLT     done

	// Both kinds are worked out, and one is chosen without a branch.
	LEAQ    1(READ), R12
	MOVL    AX, R13
	SHRL    $2, R13
	LEAQ    2(READ), R14
	ADDQ    R14, R13
	ANDL    $3, AX
	LEAQ    (R12)(AX*1), NEXT
	CMOVQEQ R12, FROM
	CMOVQEQ R13, NEXT
	MOVQ    NEXT, READ

	MOVOU (FROM), X0
	MOVOU 16(FROM), X1
	CMPL  SIZE, $32
	JGT   wide

store:
	MOVOU X0, (WRITE)
	MOVOU X1, 16(WRITE)
	ADDQ  SIZE, WRITE
	JMP   element

wide:
	MOVOU 32(FROM), X2
	MOVOU 48(FROM), X3
	MOVOU X2, 32(WRITE)
	MOVOU X3, 48(WRITE)
	JMP   store

done:
	SUBQ packed_base+24(FP), READ
	MOVQ READ, nextRead+64(FP)
	SUBQ OUT, WRITE
	MOVQ WRITE, nextWritten+72(FP)
	RET
