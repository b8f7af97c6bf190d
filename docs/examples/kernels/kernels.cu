// The same algorithms in CUDA C++. Each kernel takes contiguous arrays and the numbers of its
// portable counterpart, and then the extents of its first array.

extern "C" __global__ void __launch_bounds__(256)
    multiply(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int,
             int n) {
  constexpr int kTile = 64, kDepth = 16, kThreads = 16, kEach = kTile / kThreads;
  __shared__ float left[kTile][kDepth], right[kDepth][kTile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * kTile + y, column = blockIdx.x * kTile + x;
  float sums[kEach][kEach] = {};
  for (int start = 0; start < n; start += kDepth) {
    for (int i = 0; i < kTile; i += kThreads) {
      left[y + i][x] = a[(row + i) * n + start + x];
      right[y][x + i] = b[(start + y) * n + column + i];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kDepth; ++k)
      for (int i = 0; i < kEach; ++i)
        for (int j = 0; j < kEach; ++j)
          sums[i][j] += left[y + i * kThreads][k] * right[k][x + j * kThreads];
    __syncthreads();
  }
  for (int i = 0; i < kEach; ++i)
    for (int j = 0; j < kEach; ++j)
      c[(row + i * kThreads) * n + column + j * kThreads] = sums[i][j];
}

__device__ void exchange(int *keys, int pair, int distance, int length, int first) {
  const int low = 2 * pair - (pair & (distance - 1));
  const int a = keys[low], b = keys[low + distance];
  if ((a > b) == (((first + low) & length) == 0)) {
    keys[low] = b;
    keys[low + distance] = a;
  }
}

extern "C" __global__ void sort_near(int *keys, int shortest, int longest, int) {
  constexpr int kThreads = 512, kTile = 2 * kThreads;
  __shared__ int tile[kTile];
  const int own = threadIdx.x, first = blockIdx.x * kTile;
  tile[own] = keys[first + own];
  tile[own + kThreads] = keys[first + own + kThreads];
  for (int length = shortest; length <= longest; length *= 2) {
    for (int distance = min(length, kTile) >> 1; distance > 0; distance >>= 1) {
      __syncthreads();
      exchange(tile, own, distance, length, first);
    }
  }
  __syncthreads();
  keys[first + own] = tile[own];
  keys[first + own + kThreads] = tile[own + kThreads];
}

extern "C" __global__ void sort_far(int *keys, int distance, int length, int) {
  exchange(keys, blockIdx.x * blockDim.x + threadIdx.x, distance, length, 0);
}

extern "C" __global__ void count_bytes(const unsigned char *__restrict__ bytes, int *counts,
                                       int n) {
  __shared__ int own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&own[bytes[i]], 1);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

constexpr int kScanThreads = 256, kScanWarps = kScanThreads / 32;

__device__ int scanWarp(int value) {
  for (int distance = 1; distance < 32; distance *= 2) {
    const int earlier = __shfl_up_sync(~0U, value, distance);
    if (threadIdx.x % 32 >= distance)
      value += earlier;
  }
  return value;
}

/// `totals` then has the sum up to the end of each warp.
__device__ int scanBlock(int value, int *totals) {
  const int warp = threadIdx.x / 32;
  value = scanWarp(value);
  if (threadIdx.x % 32 == 31)
    totals[warp] = value;
  __syncthreads();
  if (warp == 0) {
    const int total = scanWarp(threadIdx.x < kScanWarps ? totals[threadIdx.x] : 0);
    if (threadIdx.x < kScanWarps)
      totals[threadIdx.x] = total;
  }
  __syncthreads();
  return warp > 0 ? totals[warp - 1] + value : value;
}

extern "C" __global__ void sum_chunks(const int *__restrict__ values, int *totals, int chunk,
                                      int n) {
  __shared__ int sums[kScanWarps];
  const int first = blockIdx.x * chunk, end = min(first + chunk, n);
  int own = 0;
  for (int i = first + threadIdx.x; i < end; i += kScanThreads)
    own += values[i];
  scanBlock(own, sums);
  if (threadIdx.x == 0)
    totals[blockIdx.x] = sums[kScanWarps - 1];
}

extern "C" __global__ void scan_chunks(const int *__restrict__ values,
                                       const int *__restrict__ totals, int *__restrict__ sums,
                                       int chunk, int n) {
  __shared__ int earlier[kScanWarps], partial[kScanWarps], last;
  int own = 0;
  for (int i = threadIdx.x; i < blockIdx.x; i += kScanThreads)
    own += totals[i];
  scanBlock(own, earlier);
  int before = earlier[kScanWarps - 1];

  const int first = blockIdx.x * chunk;
  for (int start = first; start < first + chunk; start += kScanThreads) {
    const int i = start + threadIdx.x;
    const int sum = before + scanBlock(i < n ? values[i] : 0, partial);
    if (i < n)
      sums[i] = sum;
    if (threadIdx.x == kScanThreads - 1)
      last = sum;
    __syncthreads();
    before = last;
  }
}

extern "C" __global__ void convolve(const float *__restrict__ image, const float *__restrict__ mask,
                                    float *__restrict__ result, int rows, int columns) {
  constexpr int kMask = 5, kWidth = 32, kHeight = 16;
  __shared__ float tile[kHeight + kMask - 1][kWidth + kMask - 1];
  const int top = blockIdx.y * kHeight, left = blockIdx.x * kWidth;
  for (int y = threadIdx.y; y < kHeight + kMask - 1; y += kHeight)
    for (int x = threadIdx.x; x < kWidth + kMask - 1; x += kWidth)
      if (top + y < rows && left + x < columns)
        tile[y][x] = image[(top + y) * columns + left + x];
  __syncthreads();

  const int y = top + threadIdx.y, x = left + threadIdx.x;
  if (y >= rows - kMask + 1 || x >= columns - kMask + 1)
    return;
  float sum = 0;
  for (int i = 0; i < kMask; ++i)
    for (int j = 0; j < kMask; ++j)
      sum += mask[i * kMask + j] * tile[threadIdx.y + i][threadIdx.x + j];
  result[y * (columns - kMask + 1) + x] = sum;
}

extern "C" __global__ void relax(float *distance, int via, int, int n) {
  const int from = blockIdx.y * blockDim.y + threadIdx.y,
            to = blockIdx.x * blockDim.x + threadIdx.x;
  if (from >= n || to >= n)
    return;
  const float through = distance[from * n + via] + distance[via * n + to];
  if (through < distance[from * n + to])
    distance[from * n + to] = through;
}

extern "C" __global__ void diffuse(const float *__restrict__ u, float *__restrict__ next,
                                   float rate, int nz, int ny, int nx) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y,
            z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x >= nx - 2 || y >= ny - 2 || z >= nz - 2)
    return;
  const int at = ((z + 1) * ny + y + 1) * nx + x + 1;
  const float around =
      u[at - ny * nx] + u[at + ny * nx] + u[at - nx] + u[at + nx] + u[at - 1] + u[at + 1];
  next[(z * (ny - 2) + y) * (nx - 2) + x] = u[at] + rate * (around - 6 * u[at]);
}

extern "C" __global__ void volume_term(const double *__restrict__ flux,
                                       const double *__restrict__ derivative,
                                       double *__restrict__ rate, int, int, int, int) {
  constexpr int kPoints = 5;
  __shared__ double f[kPoints][kPoints][kPoints], d[kPoints][kPoints];
  const int i = threadIdx.z, j = threadIdx.y, k = threadIdx.x;
  const int at = ((blockIdx.x * kPoints + i) * kPoints + j) * kPoints + k;
  f[i][j][k] = flux[at];
  if (i == 0)
    d[j][k] = derivative[j * kPoints + k];
  __syncthreads();

  double sum = 0;
  for (int n = 0; n < kPoints; ++n) {
    sum += d[i][n] * f[n][j][k];
    sum += d[j][n] * f[i][n][k];
    sum += d[k][n] * f[i][j][n];
  }
  rate[at] = sum;
}
