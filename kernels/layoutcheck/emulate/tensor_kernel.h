// What the kernel of emit/tensor_kernel.h does, on the CPU and without a compiler.
//
// It starts from the opcode and the descriptors' bits, and finds elements by the formulas of
// hardware/tensor_memory.h and hardware/descriptors.h. It reads no operand and no atom of the
// catalog, so it shows that those agree with the formulas, never that either agrees with a device.
#pragma once

#include <layoutcheck/emit/tensor_kernel.h>

namespace layoutcheck {

/// Throws Error for a descriptor that PTX forbids, and for an access outside the images.
void emulateTensorKernel(const TensorOperation& operation, TensorImages& images);

}  // namespace layoutcheck
