// The grammar of what CuTe prints.
//
//   layout  = {prefix o} shape : stride
//   prefix  = swizzle | pointer | offset | origin
//   swizzle = Sw<B,M,S> | S<B,M,S> | SW_B_M_S
//   pointer = smem_ptr[16b](0x400) | ptr<f16, smem, align<16>, S<3,4,3>> | raw_ptr(0x400: f16,
//   smem) origin  = ArithTuple(0,0) | (0,0)
//
// A swizzle that comes just before a pointer, or within it, acts on byte addresses. The DSL wraps
// a layout in tensor<...>, or quotes it in a type such as !cute.memref<...>.
#pragma once

#include <layoutcheck/encodings/cute_algebra.h>
#include <layoutcheck/encodings/detail/scanner.h>

namespace layoutcheck::cute {

/// Each stops after what it has read.
CuteLayout readLayout(encodings::Scanner& scanner);
/// (_32,(8,2):(2,1),_)
Tiler readTiler(encodings::Scanner& scanner);

}  // namespace layoutcheck::cute
