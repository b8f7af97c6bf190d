// The state of a thread while it traces a function.
#pragma once

#include "compiler/api/draws.h"
#include "compiler/api/offsets.h"
#include "compiler/api/storage.h"

namespace fusec::api {

/// While one lives, this thread's new arrays are traced: they are never evaluated, and belong to
/// it.
class Tracer {
public:
  /// A storage whose first value stands for what each call will bring.
  struct Input {
    StoragePtr storage;
    ValuePtr placeholder;

    [[nodiscard]] bool isWritten() const { return storage->read() != placeholder; }
  };
  /// A storage from outside that the function used.
  struct Capture {
    StoragePtr outside;
    Input input;
    /// Whether the function made it from host data, so that only the trace will hold it.
    bool literal = false;
    /// In a block: the value of `outside` around it.
    ValuePtr value;
  };
  /// A generator from which each call or turn takes `count` draws, and stand-ins for their
  /// position.
  struct Drawn {
    std::shared_ptr<Draws> source;
    Input seed;
    Input first;
    /// In a block: it stands for `count`, which is known only at the end.
    Input perTurn;
    uint64_t count = 0;
  };

  enum class Mode : uint8_t {
    Plain,
    /// The numbers that the function uses stay out of the compiler's sight.
    LiftsNumbers,
    /// For a Program, which is tied to no device and can capture nothing.
    Standalone,
    /// For the function of a scan, which can capture nothing either.
    Combiner,
  };

  /// For a block of a loop or a branch. It may use all that the code around it may, and has that
  /// code's mode.
  struct BlockOn {
    Device device;
  };

  /// While it lives, this thread does not trace, or is back in an outer trace.
  class Suspension {
  public:
    explicit Suspension(Tracer *outer = nullptr);
    ~Suspension();
    Suspension(const Suspension &) = delete;
    Suspension &operator=(const Suspension &) = delete;

  private:
    Tracer *suspended_;
  };

  explicit Tracer(Mode mode);
  explicit Tracer(BlockOn block);
  ~Tracer();
  Tracer(const Tracer &) = delete;
  Tracer &operator=(const Tracer &) = delete;

  /// Null unless this thread is tracing.
  static Tracer *current();

  [[nodiscard]] uint64_t id() const { return id_; }
  [[nodiscard]] Mode mode() const { return mode_; }
  [[nodiscard]] bool isBlock() const { return turn_.storage != nullptr; }
  /// Of a block: the number of the turn.
  [[nodiscard]] const Input &turn() const { return turn_; }
  [[nodiscard]] const std::vector<Capture> &captures() const { return captures_; }
  [[nodiscard]] const std::vector<Drawn> &drawn() const { return drawn_; }
  [[nodiscard]] bool sawWrite() const { return sawWrite_; }
  [[nodiscard]] const Offsets &offsets() const { return offsets_; }
  [[nodiscard]] Offsets &offsets() { return offsets_; }

  Input makeInput(DType dtype, const Shape &shape, Device device, bool weak, bool onHost) const;
  /// The traced storage that stands for `outside`.
  Storage &capture(const StoragePtr &outside, bool literal = false);
  /// The seed, and the number of the first of `count` more draws, which differ in each call or
  /// turn.
  std::vector<ValuePtr> draw(const std::shared_ptr<Draws> &source, Device device, uint64_t count);
  /// Makes this trace, and those around it, hold only while these do not move.
  void freeze(std::span<const Shift> shifts);
  void noteWrite() { sawWrite_ = true; }
  /// The error that ended the trace, if a size depended on data. The function may have caught it.
  [[nodiscard]] const std::optional<std::string> &abandonment() const { return abandonment_; }
  void abandon(std::string message) { abandonment_ = std::move(message); }

private:
  Capture captureInBlock(const StoragePtr &outside, bool literal);

  uint64_t id_;
  Mode mode_;
  bool sawWrite_ = false;
  std::optional<std::string> abandonment_;
  std::vector<Capture> captures_;
  std::vector<Drawn> drawn_;
  Offsets offsets_{id_};
  Tracer *outer_;
  Input turn_;
};

/// As Tracer::draw, in the current trace or outside any.
std::vector<ValuePtr> takeDraws(const std::shared_ptr<Draws> &source, Device device,
                                uint64_t count);

/// Traced arrays must name a device. Those of a Program for a GPU name this one, which starts
/// nothing.
inline Device deviceForGpuPrograms() { return Device("reference"); }

[[noreturn]] void failEscaped();
/// Comes before a wait for a size that depends on data. In a trace it fails, and abandons that.
void requireDataForSize();
/// Fails unless the elements of `x` can be had now.
void requireConcrete(const Array &x);

} // namespace fusec::api
