// More of CUDA's math library. The first two have a slow path for huge angles.
extern "C" __global__ void angles(const float* __restrict__ x, float* __restrict__ y) {
  y[0] = sinf(x[0]);
  y[1] = cosf(x[0]);
  y[2] = roundf(x[0]);
}
