// Memory for the small objects that every call makes and drops. A program with many results frees
// more of them at once than the heap's own fast path holds.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

namespace fusec::api {

/// Each thread keeps some freed objects of each type, in a list that runs through their memory.
template <class T>
class Recycler {
public:
  using value_type = T;

  Recycler() = default;
  template <class Other>
  Recycler(Recycler<Other> /*other*/) {}
  bool operator==(const Recycler &) const = default;

  T *allocate(size_t count) {
    Spares &spares = own;
    if (count != 1 || !spares.first)
      return std::allocator<T>().allocate(count);
    ++spares.room;
    return reinterpret_cast<T *>(std::exchange(spares.first, spares.first->next));
  }

  void deallocate(T *memory, size_t count) {
    thread_local const Drain drain;
    Spares &spares = own;
    if (count != 1 || spares.room == 0)
      return std::allocator<T>().deallocate(memory, count);
    --spares.room;
    spares.first = new (memory) Spare{spares.first};
  }

private:
  struct Spare {
    Spare *next;
  };
  struct Spares {
    Spare *first = nullptr;
#ifdef __SANITIZE_ADDRESS__
    int room = 0;
#else
    int room = 512;
#endif
  };
  /// Arrays may still be freed after their thread's exit has run this.
  struct Drain {
    ~Drain() {
      while (own.first)
        std::allocator<T>().deallocate(Recycler().allocate(1), 1);
      own.room = 0;
    }
  };

  static constinit inline thread_local Spares own{};
};

/// As std::make_shared.
template <class T, class... Arguments>
std::shared_ptr<T> makeRecycled(Arguments &&...arguments) {
  return std::allocate_shared<T>(Recycler<T>(), std::forward<Arguments>(arguments)...);
}

} // namespace fusec::api
