; Two waves reverse 128 floats through LDS. The barrier has no fence before it.
@tile = internal addrspace(3) global [128 x float] undef, align 4

define amdgpu_kernel void @reverse(ptr addrspace(1) %x, ptr addrspace(1) %y) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %in = getelementptr float, ptr addrspace(1) %x, i32 %t
  %value = load float, ptr addrspace(1) %in
  %mine = getelementptr float, ptr addrspace(3) @tile, i32 %t
  store float %value, ptr addrspace(3) %mine
  call void @llvm.amdgcn.s.barrier()
  %u = sub i32 127, %t
  %other = getelementptr float, ptr addrspace(3) @tile, i32 %u
  %reversed = load float, ptr addrspace(3) %other
  %out = getelementptr float, ptr addrspace(1) %y, i32 %t
  store float %reversed, ptr addrspace(1) %out
  ret void
}
