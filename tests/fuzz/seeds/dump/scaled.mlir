#m = #ttg.amd_mfma<{version = 4, warpsPerCTA = [1, 1], instrShape = [32, 32, 64], isTransposed = true}>
#a = #ttg.dot_op<{opIdx = 0, parent = #m, kWidth = 16}>
#b = #ttg.dot_op<{opIdx = 1, parent = #m, kWidth = 16}>
#s = #ttg.linear<{register = [], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0], [0, 1]], warp = [], block = []}>
%d = tt.dot_scaled %a scale %s, %b scale %s, %c lhs = e2m1 rhs = e2m1 {fastMath = false} : tensor<32x32xi8, #a>, tensor<32x2xi8, #s> * tensor<32x32xi8, #b>, tensor<32x2xi8, #s> -> tensor<32x32xf32, #m>
%u = amdg.upcast_mxfp %a, %s fp_type = e2m1 {fastMath = false} : tensor<32x32xi8, #a>, tensor<32x2xi8, #s> -> tensor<32x64xbf16, #ttg.dot_op<{opIdx = 0, parent = #m, kWidth = 32}>>
%f = ttg.fp4_to_fp %a {axis = 1 : i32} : tensor<32x32xi8, #a> -> tensor<32x64xbf16, #a>
// -----
#w = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
#n = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!t = !ttg.memdesc<64x64xf16, #n, #ttg.shared_memory, mutable, 2x64x64>
%d = ttng.warp_group_dot %a, %b, %c {isAsync = true} : !t * !t -> tensor<64x64xf32, #w>
