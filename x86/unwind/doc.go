// Package unwind reads and rewrites the tables that let a stack be unwound: .eh_frame,
// .eh_frame_hdr and the exception tables (LSDAs) of GCC's format.
//
// Reading takes a program's memory and gives a [Table] of FDEs. Each FDE decodes its rows and
// call sites on request and keeps nothing, so a Table is immutable and safe for concurrent use.
//
// Writing takes fragments of new code, each described by the original instructions that its
// spans stand for, and gives tables under which the new code unwinds as the original did.
package unwind
