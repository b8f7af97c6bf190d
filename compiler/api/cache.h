// A bounded, thread-safe map from byte strings, which forgets what was used least recently.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>

namespace fusec::api {

/// Builds a key. Different sequences of parts of the same types give different keys. A short one
/// takes nothing from the heap.
class Key {
public:
  template <class T>
    requires std::is_scalar_v<T>
  Key &operator<<(T part) {
    std::memcpy(extend(sizeof(T)), &part, sizeof(T));
    return *this;
  }
  template <std::ranges::contiguous_range Parts>
  Key &operator<<(const Parts &parts) {
    *this << static_cast<uint32_t>(parts.size());
    for (const auto &part : parts)
      *this << part;
    return *this;
  }

  [[nodiscard]] std::string_view bytes() const {
    return {long_.empty() ? short_.data() : long_.data(), size_};
  }

private:
  char *extend(size_t count) {
    const size_t start = size_;
    size_ += count;
    if (size_ <= short_.size())
      return &short_[start];
    if (size_ > long_.size())
      grow(start);
    return &long_[start];
  }

  [[gnu::noinline]] void grow(size_t used) {
    if (long_.empty())
      long_.assign(short_.data(), used);
    long_.resize(4 * size_);
  }

  std::array<char, 1024> short_;
  std::string long_;
  size_t size_ = 0;
};

template <class T>
class Cache {
public:
  using Pointer = std::shared_ptr<const T>;

  explicit Cache(size_t maxEntries) : maxEntries_(maxEntries) {}

  /// Null if there is none.
  Pointer find(const Key &key) {
    const std::lock_guard lock(mutex_);
    if (!entries_.empty() && entries_.front().key == key.bytes())
      return entries_.front().value;
    auto found = index_.find(key.bytes());
    if (found == index_.end())
      return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->value;
  }

  void put(const Key &key, Pointer value) {
    // Destroyed after the lock is released, since a value may own arrays.
    std::list<Entry> evicted;
    const std::lock_guard lock(mutex_);
    auto evict = [&](typename std::list<Entry>::iterator entry) {
      keyBytes_ -= entry->key.size();
      index_.erase(entry->key);
      evicted.splice(evicted.end(), entries_, entry);
    };
    if (auto found = index_.find(key.bytes()); found != index_.end())
      evict(found->second);
    while (!entries_.empty() && (entries_.size() >= maxEntries_ || keyBytes_ > kMaxKeyBytes))
      evict(std::prev(entries_.end()));
    entries_.push_front({std::string(key.bytes()), std::move(value)});
    index_.emplace(entries_.front().key, entries_.begin());
    keyBytes_ += key.bytes().size();
  }

  /// `make` runs without the lock, so threads that miss together each run it.
  template <class Make>
  Pointer get(const Key &key, Make make) {
    Pointer value = find(key);
    if (!value) {
      value = make();
      put(key, value);
    }
    return value;
  }

private:
  /// A graph's key grows with the graph, as its plan does.
  static constexpr size_t kMaxKeyBytes = 32 << 20;

  struct Entry {
    std::string key;
    Pointer value;
  };

  std::mutex mutex_;
  size_t maxEntries_;
  size_t keyBytes_ = 0;
  /// The most recent comes first.
  std::list<Entry> entries_;
  std::unordered_map<std::string_view, typename std::list<Entry>::iterator> index_;
};

} // namespace fusec::api
