#pragma once
// Puts a few AVX2 instructions straight into code that is built without them.
//
// A compiler refuses to inline a kernel for AVX2 into such code, and where the whole work of one key is a
// dozen instructions, the call costs as much again. Inline assembly has no such limit.

#include <atomic>

#include "roughly/core/base/platform.hpp"
#include "roughly/core/simd/dispatch.hpp"

#if ROUGHLY_X86_KERNELS && !(defined(__AVX2__) && defined(__BMI2__))
#define ROUGHLY_ASSEMBLY 1

// One instruction in both dialects of assembly. The destination is written last.
#define ROUGHLY_OP2(name, a, to) name " {" a ", " to "|" to ", " a "}\n\t"
#define ROUGHLY_OP3(name, a, b, to) name " {" a ", " b ", " to "|" to ", " b ", " a "}\n\t"

// A statement ends with vzeroupper, without which the SSE code around it would be slow. That changes every
// vector register, so a statement has three as its outputs, and lists these others as overwritten.
#define ROUGHLY_OTHER_VECTORS \
  "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"
#else
#define ROUGHLY_ASSEMBLY 0
#endif

namespace roughly::inline ROUGHLY_NAMESPACE::detail {

/// The tag of a kernel that may use AVX2 in assembly statements, and in no other way. The statements must be
/// volatile, so that none is moved ahead of the check of the CPU.
struct Avx2Assembly {};

/// The same as `dispatch_inline`, for a kernel that also has a form for Avx2Assembly.
template <class Kernel, class... Args>
ROUGHLY_INLINE auto dispatch_with_assembly(Kernel kernel, Args... args) {
#if ROUGHLY_ASSEMBLY
  if (active_level.load(std::memory_order_relaxed) == Level::baseline) [[unlikely]] {
    return run_baseline<Kernel>(kernel, args...);
  }
  return kernel(Avx2Assembly{}, args...);
#else
  return dispatch_inline(kernel, args...);
#endif
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail
