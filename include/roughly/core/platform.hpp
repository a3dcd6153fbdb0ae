#pragma once
// Everything that is spelled differently from compiler to compiler.

#if defined(__GNUC__)
#define ROUGHLY_INLINE [[gnu::always_inline]] inline
#define ROUGHLY_OUTLINE [[gnu::noinline]]
#define ROUGHLY_FLATTEN [[gnu::flatten]]
#define ROUGHLY_COLD [[gnu::cold, gnu::noinline]]
// Follows a lambda's parameters, so that its body takes the instruction set of its caller.
#define ROUGHLY_KERNEL __attribute__((always_inline))
// Precedes a loop whose condition calls no function: GCC warns about one that does.
#define ROUGHLY_UNROLL _Pragma("GCC unroll 8")
#define ROUGHLY_ASSUME(condition) ((condition) ? void() : __builtin_unreachable())
#define ROUGHLY_PREFETCH(address) __builtin_prefetch(address)
#define ROUGHLY_VECTOR_TYPES 1
#else
#define ROUGHLY_INLINE inline
#define ROUGHLY_OUTLINE
#define ROUGHLY_FLATTEN
#define ROUGHLY_COLD
#define ROUGHLY_KERNEL
#define ROUGHLY_UNROLL
#define ROUGHLY_ASSUME(condition) static_cast<void>(condition)
#define ROUGHLY_PREFETCH(address) static_cast<void>(address)
#define ROUGHLY_VECTOR_TYPES 0
#endif

// GCC for Windows spills 32-byte vectors to a stack that it aligns to 16 (GCC bug 54412).
#if ROUGHLY_VECTOR_TYPES && defined(__x86_64__) && (defined(__clang__) || !defined(_WIN32))
#define ROUGHLY_X86_KERNELS 1
#define ROUGHLY_AVX2 gnu::target("avx2,bmi,bmi2,lzcnt,popcnt")
#define ROUGHLY_AVX512 gnu::target("avx2,bmi,bmi2,lzcnt,popcnt,avx512f,avx512dq,avx512bw,avx512vl,avx512cd")
#else
#define ROUGHLY_X86_KERNELS 0
#endif

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define ROUGHLY_EXCEPTIONS 1
#else
#define ROUGHLY_EXCEPTIONS 0
#endif
