// For CUDA C++ kernels: strided views of fusec's arrays, and the atomics that CUDA lacks. A
// CudaKernel finds this as <fusec/kernel.cuh>. It includes nothing, so nvcc can use it too.
#pragma once

namespace fusec {
namespace detail {

/// An index, and the line where it is used.
struct Index {
  template <class Integer>
  __device__ Index(Integer position, int line = __builtin_LINE())
      : position(position), line(line) {}

  long long position;
  int line;
};

/// The runtime's record of a fault.
struct Fault {
  long long raised, unused[2];
  unsigned long long claimed;
  long long site, line, rank, block[3], thread[3], index[8], shape[8];
};

__device__ __noinline__ inline void report(Fault *fault, long long site, int line, int rank,
                                           const long long *index, const long long *shape) {
  if (atomicExch(&fault->claimed, 1ULL) != 0)
    return;
  *fault = {0,
            {},
            1,
            site,
            line,
            rank,
            {blockIdx.x, blockIdx.y, blockIdx.z},
            {threadIdx.x, threadIdx.y, threadIdx.z}};
  for (int axis = 0; axis < rank; ++axis) {
    fault->index[axis] = index[axis];
    fault->shape[axis] = shape[axis];
  }
  fault->raised = 1;
}

template <int Bytes>
struct WordOf {
  using type = unsigned long long;
};
template <>
struct WordOf<4> {
  using type = unsigned;
};

/// What an access that is out of range goes to.
alignas(16) static __device__ char stray[16];

} // namespace detail

/// A parameter that takes an array of this rank with any strides, which count elements. In debug
/// mode, an index that is out of range is an error with its line, and the access is skipped.
template <class T, int Rank = 1>
struct View {
  static_assert(Rank >= 1 && Rank <= 8, "a View has 1 to 8 axes");

  template <class... Rest>
  __device__ T &operator()(detail::Index first, Rest... rest) const {
    static_assert(sizeof...(Rest) + 1 == Rank, "a View takes an index for each axis");
    const long long index[] = {first.position, static_cast<long long>(rest)...};
    long long offset = 0;
    for (int axis = 0; axis < Rank; ++axis) {
#ifdef FUSEC_DEBUG
      if (fault && (index[axis] < 0 || index[axis] >= shape[axis])) {
        detail::report(fault, site, first.line, Rank, index, shape);
        return *reinterpret_cast<T *>(detail::stray);
      }
#endif
      offset += index[axis] * strides[axis];
    }
    return data[offset];
  }

  __device__ long long size() const {
    long long count = 1;
    for (int axis = 0; axis < Rank; ++axis)
      count *= shape[axis];
    return count;
  }

  T *data;
  long long shape[Rank];
  long long strides[Rank];
  detail::Fault *fault;
  long long site;
};

/// Replaces an element of 4 or 8 bytes by `change(element)` in one step, and gives what it held.
template <class T, class Change>
__device__ T atomic_update(T &element, Change change) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8, "atomics take elements of 4 or 8 bytes");
  using Word = typename detail::WordOf<sizeof(T)>::type;
  Word *word = reinterpret_cast<Word *>(&element);
  for (Word seen = *static_cast<volatile Word *>(word);;) {
    T held;
    memcpy(&held, &seen, sizeof held);
    const T changed = change(held);
    Word wanted;
    memcpy(&wanted, &changed, sizeof wanted);
    const Word found = wanted == seen ? seen : atomicCAS(word, seen, wanted);
    if (found == seen)
      return held;
    seen = found;
  }
}

// These take integers and floats of 4 or 8 bytes, and give what the element held. A NaN wins.

template <class T, class Value>
__device__ T atomic_add(T &element, Value value) {
  if constexpr (sizeof(T) == 8 && T(0.5) == 0)
    return atomicAdd(reinterpret_cast<unsigned long long *>(&element), T(value));
  else
    return atomicAdd(&element, T(value));
}

template <class T, class Value>
__device__ T atomic_min(T &element, Value value) {
  return atomic_update(element,
                       [own = T(value)](T held) { return own < held || own != own ? own : held; });
}

template <class T, class Value>
__device__ T atomic_max(T &element, Value value) {
  return atomic_update(element,
                       [own = T(value)](T held) { return own > held || own != own ? own : held; });
}

} // namespace fusec
